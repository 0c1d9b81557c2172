"""`wb.profile`: what limits a function's kernels, which line is to blame, and what to try."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from workbench.analysis.timing.blame import Blame, blame, limits_of
from workbench.analysis.timing.estimates import Estimate, Limiter, total_seconds
from workbench.backends.gpu import timing
from workbench.backends.gpu.driver import gpu_count
from workbench.backends.targets import current_target
from workbench.core.card_choice import choosing, rated_card
from workbench.core.errors import UsageError
from workbench.core.interrupts import interruptible
from workbench.core.target import CHOSEN_CARD, PublishedCard
from workbench.core.wording import describe
from workbench.measure.advice import advice, specific_advice, where
from workbench.measure.double_constants import accidental_doubles
from workbench.measure.estimating.costing import Costing
from workbench.measure.trials import Function, tensors_in
from workbench.runtime.copies import copy_arrays
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import Recorder, overriding

if TYPE_CHECKING:
    from workbench.views.profiles import ProfilePage

# A second limit is worth a remark if its waste takes this share of the time.
_NOTABLE_SHARE, _CLOSE_SECOND = 0.3, 0.75
# A missing f is so easily fixed that less will do.
_OF_DOUBLES, _LEAST_SHARE = (Limiter.DOUBLE, Limiter.CONVERSIONS), 0.1
_NOT_TIMED = (
    "this was not timed on your GPU, since none of the arguments is a CUDA tensor. Timing calls "
    "the function many times, which is safe only on tensors that wb.profile can copy."
)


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
    costing, card = estimate_call("this function", function, given)
    estimates = costing.estimates(card)
    seconds, limits = total_seconds(estimates), limits_of(estimates)
    shares = {limiter: float(alone / seconds) for limiter, alone in limits.items() if alone}
    main, *_ = blames = [blame(estimates, limiter) for limiter in shares]
    return Profile(
        seconds=float(seconds),
        device=card.name,
        limiter=main.limiter.value,
        line=main.location.line if main.location else None,
        advice="\n".join(_paragraphs(blames, shares, len(estimates))),
        shares={limiter.value: share for limiter, share in shares.items()},
        notes=[*costing.notes, *([_NOT_TIMED] if gpu_count() and not measured else [])],
        estimates=estimates,
        blames=blames,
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


def _paragraphs(
    blames: Sequence[Blame], shares: Mapping[Limiter, float], launches: int
) -> list[str]:
    """The limiter's advice, and that of another limit that has a fault or comes close."""
    main, *others = blames
    first = advice(main, launches)
    for other in others:
        text, share = advice(other, launches), shares[other.limiter]
        if text == first or other.limiter is Limiter.LATENCY:
            continue
        if other.limiter in _OF_DOUBLES and share >= _LEAST_SHARE and accidental_doubles(other):
            second = text
        elif share >= _NOTABLE_SHARE and other.waste and other.waste is not main.waste:
            second = f"{_opening(other, share)} {text}"
        elif main.limiter is Limiter.LATENCY and share >= _CLOSE_SECOND * shares[main.limiter]:
            return [first, f"{_opening(other, share)} {text}"]
        else:
            continue
        # A fault that can be fixed comes before general advice.
        return [first, second] if specific_advice(main, launches) else [second, first]
    return [first]


def _opening(other: Blame, share: float) -> str:
    place = f", mostly on {at}" if (at := where(other)) else ""
    return f'The limit "{other.limiter}" also takes {share:.0%} of the time{place}.'
