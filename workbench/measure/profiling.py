"""`wb.profile`: what limits a function's kernels, which line is to blame, and what to try."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from workbench.analysis.timing.blame import Blame, blame, limits_of
from workbench.analysis.timing.estimates import Estimate, Limiter, total_seconds
from workbench.backends.gpu import timing
from workbench.backends.targets import current_target
from workbench.core.card_choice import choosing, rated_card
from workbench.core.errors import UsageError
from workbench.core.interrupts import interruptible
from workbench.core.target import CHOSEN_CARD, PublishedCard
from workbench.core.wording import describe
from workbench.measure.advice import accidental_doubles, advice, where
from workbench.measure.estimating.costing import Costing
from workbench.measure.trials import Function, tensors_in
from workbench.runtime.copies import copy_arrays
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import Recorder, overriding

if TYPE_CHECKING:
    from workbench.views.profiles import ProfilePage

# A second limit is worth a remark if its waste takes this share of the time.
_NOTABLE_SHARE = 0.3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Profile:
    """`seconds` is an estimate for the card named `device`.

    `shares` has what each limiter would take alone, as a share of that. They overlap, so they add
    up to more than 1. `measured_seconds` is from the GPU named `measured_on`, if there is one.
    """

    seconds: float
    device: str
    limiter: str
    line: int | None
    advice: str
    shares: dict[str, float]
    measured_seconds: float | None = None
    measured_on: str | None = None
    notes: list[str] = field(default_factory=list)
    # The rest is internal. The first blame is the limiter's.
    estimates: Sequence[Estimate] = ()
    blames: Sequence[Blame] = ()
    remarks: Sequence[str] = ()

    @property
    def _page(self) -> "ProfilePage":
        from workbench.views.profiles import ProfilePage

        return ProfilePage(self)

    def __repr__(self) -> str:
        return self._page.text()

    def _repr_html_(self) -> str:
        return self._page.html()


@interruptible()
def profile(function: Function, /, *arguments: Any, **named: Any) -> Profile:
    """Calls `function`, or a launch such as `square[4, 256]`, on copies of the arguments.

    Give it inputs of a real size: only a sample of each launch's blocks is followed in detail.
    """
    if not callable(function):
        raise UsageError(
            "wb.profile takes a function or a launch, and then its arguments, as in "
            f"wb.profile(square[4, 256], x, y, n). The first one was {describe(function)}."
        )
    given = arguments, named
    measured: dict[str, Any] = {}
    if any(tensor.is_cuda for tensor in tensors_in(given)):
        measured = {"measured_seconds": _measure(function, given)}
        measured["measured_on"] = current_target().card.name
    costing, card = estimate_call("wb.profile: the function", function, given)
    estimates = costing.estimates(card)
    seconds, limits = total_seconds(estimates), limits_of(estimates)
    main, *others = blames = [blame(estimates, one) for one, alone in limits.items() if alone]
    remarks = (
        f"{one.limiter}{f', on {at}' if (at := where(one)) else ''}: {advice(one, len(estimates))}"
        for one in others
        if _is_notable(one, main, limits[one.limiter] / seconds)
    )
    return Profile(
        seconds=seconds,
        device=card.name,
        limiter=main.limiter.value,
        line=main.location.line if main.location else None,
        advice=advice(main, len(estimates)),
        shares={limiter.value: alone / seconds for limiter, alone in limits.items() if alone},
        notes=costing.notes,
        estimates=estimates,
        blames=blames,
        remarks=list(remarks)[:2],
        **measured,
    )


def estimate_call(subject: str, function: Function, given: Any) -> tuple[Costing, PublishedCard]:
    """Runs it again if its kernels were simulated as different cards, all as the newest."""
    costing = Costing(subject)
    costing.follow(function, *copy_arrays(given))
    costing = costing.warmed_up()
    cards = costing.cards or {CHOSEN_CARD.get() or rated_card(current_target().card)}
    card = max(cards, key=lambda found: found.capability)
    if len(cards) == 1 or CHOSEN_CARD.get():
        return costing, card
    with choosing(card):
        return estimate_call(subject, function, given)


def _measure(function: Function, given: Any) -> float:
    """A guarded call comes first, since a fault in a raw one would break the GPU's context."""
    for mode in (Mode.GUARDED, Mode.RAW):
        (arguments, named), recorder = copy_arrays(given), Recorder()
        call = partial(function, *arguments, **named)
        try:
            with overriding(forced=mode, recorder=recorder):
                result = call() if mode is Mode.GUARDED else timing.time_on_gpu(call)
        finally:
            recorder.restore_variables()
    return float(result.median)


def _is_notable(other: Blame, main: Blame, share: float) -> bool:
    if other.limiter is Limiter.DOUBLE and accidental_doubles(other):
        return True
    is_new = advice(other, 1) != advice(main, 1)
    is_wasteful = bool(other.waste) and other.waste is not main.waste
    return share >= _NOTABLE_SHARE and is_new and is_wasteful and other.limiter != Limiter.LATENCY
