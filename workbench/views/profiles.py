"""How the result of `wb.profile` is shown."""

import textwrap
from collections import defaultdict

from workbench.analysis.timing.blame import Blame
from workbench.analysis.timing.estimates import Estimate, Limiter, Waste
from workbench.core.card_choice import estimate_for
from workbench.core.sources import excerpt
from workbench.core.wording import duration
from workbench.measure.advice import place_of, source_line, where
from workbench.measure.profiling import Profile
from workbench.views.pages import render
from workbench.views.tables import Table, TableCell

_LEAST_SHARE, _MOST_KERNELS, _TEXT_WIDTH = 0.05, 12, 100
# A heading that cannot wrap leaves room for the bars under it.
_SHARE = "share of the time".replace(" ", "\N{NO-BREAK SPACE}")
_MEANINGS = {
    Limiter.MEMORY: "the bandwidth of memory",
    Limiter.L2: "the bandwidth of the L2 cache",
    Limiter.L1: "the requests that the L1 cache can serve",
    Limiter.SHARED: "the requests that shared memory can serve",
    Limiter.INSTRUCTIONS: "the instructions that the SMs can issue",
    Limiter.LATENCY: "latency: warps wait for results, and nothing else is ready to run",
    Limiter.LAUNCH: "the fixed cost of launching",
}


class ProfilePage:
    def __init__(self, profile: Profile) -> None:
        self._profile, self._main = profile, profile.blames[0]
        estimates = profile.estimates
        self.headline = f"{estimate_for(estimates[0].card)}: {duration(profile.seconds)}."
        if profile.measured_seconds is not None:
            measured = f"Measured on {profile.measured_on}: {duration(profile.measured_seconds)}."
            self.headline = f"{measured} {self.headline}"
        self._by_kernel: dict[str, list[Estimate]] = defaultdict(list)
        for estimate in estimates:
            self._by_kernel[estimate.name].append(estimate)
        self.advice = profile.advice.splitlines()
        self.tables = [self._limits(), *([self._kernels()] if len(estimates) > 1 else [])]
        self.notes = [f"Note: {note}" for note in profile.notes]

    @property
    def verdict(self) -> str:
        main, share = self._main, self._profile.shares[self._profile.limiter]
        meaning = _MEANINGS.get(main.limiter, main.limiter)
        verdict = f"It is limited by {meaning}. That alone takes {share:.0%} of the time."
        if main.waste is Waste.SPILLS:
            return f"{verdict} The traffic is of spilled registers."
        if not (at := where(main)):
            return verdict
        kernel = f" of {main.estimate.name}" if len(self._by_kernel) > 1 else ""
        return f"{verdict} Most to blame is {at}{kernel}, with {main.share:.0%} of that limit:"

    @property
    def excerpt(self) -> str:
        main = self._main
        own, call = (
            excerpt(at.line, source_line(main, at).strip()) if at else ""
            for at in (main.location, main.call)
        )
        if not main.call:
            return own
        return f"{own}\nIts costliest use comes from {place_of(main, main.call)}:\n{call}"

    def _limits(self) -> Table:
        profile = self._profile
        rows = [one for one in profile.blames if profile.shares[one.limiter] >= _LEAST_SHARE]
        shares = [profile.shares[one.limiter] for one in rows]
        named = len(self._by_kernel) > 1
        places = (
            ", ".join(filter(None, [one.estimate.name if named else "", _place(one)]))
            if one.limiter is not Limiter.LAUNCH
            else ""
            for one in rows
        )
        columns = {
            "limit": [TableCell(one.limiter.value, is_code=True) for one in rows],
            "alone": [TableCell(duration(share * profile.seconds)) for share in shares],
            _SHARE: [TableCell(f"{share:.0%}", share) for share in shares],
            "mostly from": [TableCell(text, is_code=True) for text in places],
        }
        legend = "The parts of a card work at the same time, so their shares add up to over 100%."
        return Table(title="", reading="", columns=columns, legend=legend)

    def _kernels(self) -> Table:
        times = {
            name: sum(one.running_seconds for one in own) for name, own in self._by_kernel.items()
        }
        names = sorted(times, key=times.__getitem__, reverse=True)[:_MOST_KERNELS]
        shares = [times[name] / self._profile.seconds for name in names]
        columns = {
            "kernel": [TableCell(name, is_code=True) for name in names],
            "launches": [TableCell(f"{len(self._by_kernel[name]):,}") for name in names],
            "running": [TableCell(duration(times[name])) for name in names],
            _SHARE: [TableCell(f"{share:.0%}", share) for share in shares],
        }
        hidden = len(times) - len(names)
        legend = f"{hidden} more take less." if hidden else ""
        return Table(title="", reading="", columns=columns, legend=legend)

    def text(self) -> str:
        def filled(paragraph: str) -> str:
            return textwrap.fill(paragraph, _TEXT_WIDTH)

        opening = [self.headline, filled(self.verdict), self.excerpt, *map(filled, self.advice)]
        parts = ["\n".join(filter(None, opening)), *map(repr, self.tables)]
        return "\n\n".join([*parts, *map(filled, self.notes)])

    def html(self) -> str:
        return render("profile", page=self)


def _place(blame: Blame) -> str:
    return "spilled registers" if blame.waste is Waste.SPILLS else where(blame)
