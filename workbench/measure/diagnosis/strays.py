"""Compares an element's inputs with the reference's, and finds the read to blame."""

import math
from collections import defaultdict
from functools import cached_property

import numpy as np
import torch

from workbench.backends.interpreter.values import Value
from workbench.core.sources import Location
from workbench.debugger.arrays import NamedArray
from workbench.debugger.following import Arrival, Journey
from workbench.debugger.slicing import Depth, Slice, SliceEvent
from workbench.debugger.tracing import Tracer
from workbench.measure.diagnosis.coverage import unread_elements
from workbench.measure.diagnosis.dependence import SAME_VALUE, Dependence
from workbench.measure.diagnosis.evidence import PlacedTensor
from workbench.measure.diagnosis.facts import Slip, Stray

_NONE = np.empty(0, np.int64)
_MOST_FOUND_BY_NUDGING, _MOST_SWAPS = 4, 4
# A gradient this far below the largest may be only rounding.
_NEGLIGIBLE = 1e-6


class InputComparison:
    """For one input, at its `position`, and the slice of one wrong element.

    The `dependences` are the reference's and the learner's function's. `wrong` is a flat mask of
    the output.
    """

    def __init__(
        self,
        tracer: Tracer,
        element: tuple[NamedArray, int],
        traced: Slice,
        dependences: tuple[Dependence, Dependence],
        position: int,
        tensor: PlacedTensor,
        wrong: torch.Tensor,
    ) -> None:
        self._wrong = wrong
        self._tracer, self._element, self._traced = tracer, element, traced
        (self._dependence, self._mine), self._position, self._tensor = dependences, position, tensor
        self._gradient = self._dependence.gradients[position]
        self._used = tensor.elements_in(traced.origins)
        self.is_conclusive = True
        # Whether the data led the kernel past elements that could have changed the result.
        self.is_selective = False

    @property
    def has_gradient(self) -> bool:
        return self._gradient is not None

    @cached_property
    def _reads(self) -> list[tuple[SliceEvent, Value]]:
        """The slice's reads of the input, earliest first, each with its elements."""
        return [
            (read, self._tensor.elements_at(transfer.bank.address + read.places, read.size))
            for read in reversed(self._traced.events)
            if (transfer := read.transfer) and read.is_exchange
            if transfer.array in self._tensor.arrays
        ]

    @cached_property
    def _by_line(self) -> dict[Location | None, Value]:
        parts = defaultdict(list)
        for read, elements in self._reads:
            parts[read.event.location].append(elements)
        return {line: np.unique(np.concatenate(found)) for line, found in parts.items()}

    def difference(self, value: float) -> Stray | None:
        """`value` is the element's wrong one."""
        stray = self._by_gradient(value) if self.has_gradient else self._by_nudging(value)
        if not (stray.missing.size or stray.extra.size):
            return None
        return self._blamed(stray)

    def _by_gradient(self, value: float) -> Stray:
        size = np.nan_to_num(np.abs(self._gradient), nan=0)
        wanted = np.flatnonzero(size)
        # Where the reference chose a constant, the gradient does not show what it chose by.
        if self._used.size and not wanted.size:
            self.is_conclusive = False
        missing = np.setdiff1d(np.flatnonzero(size > _NEGLIGIBLE * size.max()), self._used)
        # A function such as logf picks a constant for its infinity or NaN, and a slice ends there.
        is_special = missing.size and not math.isfinite(value)
        if is_special and self._mine.matters(self._position, missing) is not False:
            self.is_conclusive, missing = False, _NONE
        extra = self._needless(np.setdiff1d(self._used, wanted))
        return self._stray(Slip.DIFFERENT, wanted, self._used, missing, extra)

    def _needless(self, candidates: Value) -> Value:
        """A slice also has what was multiplied by 0, so the kernel must be seen to use them."""
        # A total that starts at zero is read, and is no input to the reference.
        if not self._tensor.numbers[candidates].any():
            return _NONE
        # A result that has underflowed to 0 has no gradient, and no one element moves it.
        by_ends = self._gradient is None or self._gradient.any()
        needless = self._dependence.some_that_do_not(self._position, candidates, by_ends)
        if not (needless.size and self._mine.matters(self._position, needless)):
            return _NONE
        return (
            self._mine.some_that_matter(self._position, needless, 1)
            if self._traced.is_coarse
            else needless
        )

    def _by_nudging(self, value: float) -> Stray:
        """A nudge shows what could change the element, which a kernel may look at and pass by."""
        everything, used = np.arange(self._tensor.values.numel()), self._used
        if steers := self._journey(everything).steer:
            wide = self._tracer.slice(self._element[0], [self._element[1]], Depth.BRANCHES)
            used = self._tensor.elements_in(wide.origins)
        others = np.setdiff1d(everything, used)
        if others.size and self._dependence.matters(self._position, others) is None:
            self.is_conclusive = False
        missing = self._dependence.some_that_matter(self._position, others, _MOST_FOUND_BY_NUDGING)
        if steers and missing.size and self._mine.matters(self._position, missing) is not False:
            self.is_conclusive, missing = False, _NONE
        extra = self._needless(used) if missing.size or not steers else _NONE
        if steers and missing.size:
            # A search or a sort rightly skips elements that could change its result. So the reads
            # must be wrong one for one, or what was skipped must account for the wrong value.
            is_swap = len(extra) == len(used) and len(missing) == min(
                len(used), _MOST_FOUND_BY_NUDGING
            )
            if is_swap or self._dependence.can_give(value, self._position, others):
                self._traced = wide
            else:
                self.is_conclusive, self.is_selective = False, True
                missing = extra = _NONE
        is_whole = len(missing) < _MOST_FOUND_BY_NUDGING
        wanted = missing if is_whole and missing.size and len(extra) == len(used) else None
        stray = self._stray(Slip.DIFFERENT, wanted, used, missing, extra)
        stray.has_more_missing, stray.is_potential = not is_whole, steers
        return stray

    def _stray(self, slip: Slip, wanted: Value, used: Value, missing: Value, extra: Value) -> Stray:
        return Stray(
            slip=slip, tensor=self._tensor, wanted=wanted, used=used, missing=missing, extra=extra
        )

    def _journey(self, elements: Value, through: Location | None = None) -> Journey:
        tensor = self._tensor
        bank = tensor.arrays[0].bank
        size, offsets = tensor.values.element_size(), tensor.addresses[elements] - bank.address
        places = (offsets[:, None] + np.arange(size)).ravel()
        places = places[(places >= 0) & (places < bank.size)]
        return Journey(self._tracer.logs, self._traced, bank, places, through)

    def _read_of(self, elements: Value) -> SliceEvent | None:
        """The first read of any of these, narrowed to the lanes that make it."""
        for read, found in self._reads:
            if (common := np.intersect1d(found, elements)).size and read.transfer:
                offsets = (
                    self._tensor.addresses[common[0]] - read.transfer.bank.address - read.places
                )
                rows = (offsets >= 0) & (offsets < read.size)
                return read._replace(lanes=read.lanes[rows], places=read.places[rows])
        return None

    def _pin(self, stray: Stray, read: SliceEvent | None) -> Stray:
        stray.read = read
        if read and read.array in self._tensor.arrays and not (stray.miss or stray.dead_end):
            stray.read_there = self._by_line[read.event.location]
        return stray

    def _blamed(self, stray: Stray) -> Stray:
        if not stray.missing.size:
            # The last to hand it on is the one that should have left it out.
            carriers = [
                read
                for read in self._journey(stray.extra[:1]).carriers
                if not (read.array and read.array.bank.space == "local")
            ]
            return self._pin(stray, carriers[-1] if carriers[1:] else self._read_of(stray.extra))
        journey = self._journey(stray.missing[:1], stray.through)
        stray.unread_store, stray.unread = self._unread_store(journey), self._unread()
        if journey.discard and not (stray.unread.size or stray.is_potential):
            stray.discard = journey.discard
            return stray
        # A sweep mixes an element into others, and the next is right to read only some of those.
        arrival = journey.miss and journey.miss.arrival
        if self._tensor.is_swapped and arrival and arrival.array.bank.address:
            return stray
        # No mistake further on can keep part of an input from being read.
        if not stray.unread.size:
            stray.miss, end = journey.miss, journey.dead_end
            is_telling = end and (end.is_left_out or not stray.used.size)
            if is_telling and not (stray.miss or stray.extra.size):
                stray.dead_end = end
        read = (
            self._wrong_one(stray.miss.reads, stray.extra)
            if stray.miss
            else self._read_of(stray.extra)
        )
        return self._pin(stray, read or self._likeliest_read(stray.through))

    def _wrong_one(self, reads: list[SliceEvent], extra: Value) -> SliceEvent:
        """Of one line's reads, the first to bring in what it should not, or else the first."""
        carriers = self._journey(extra).carriers if extra.size else []
        events = {read.event for read in reads}
        return next((found for found in carriers if found.event in events), reads[0])

    def _likeliest_read(self, line: Location | None) -> SliceEvent | None:
        """With nothing wrongly read, a line that repeats another's elements was to read others."""
        seen = _NONE
        for found, elements in self._by_line.items() if line is None else ():
            line, seen = (
                found if np.isin(elements, seen).all() else line,
                np.union1d(seen, elements),
            )
        reads = (read for read, _ in reversed(self._reads) if line in (None, read.event.location))
        return next(reads, None)

    def _unread(self) -> Value:
        if self._tracer.has_everything:
            unread = unread_elements(self._tracer.logs, self._tensor)
            if unread.size and self._dependence.matters(self._position, unread, to=self._wrong):
                return unread
        return _NONE

    def _unread_store(self, journey: Journey) -> Arrival | None:
        logs = self._tracer.logs
        for arrival in journey.stores.values() if self._tracer.has_everything else ():
            number = [log.launch for log in logs].index(arrival.event.frame.cohort.launch)
            later = (
                found for log in logs[number + 1 :] for e in log.events for found in e.transfers
            )
            is_read = any(t.kind != "store" and t.bank is arrival.array.bank for t in later)
            writer = self._traced.writer
            if not is_read and writer and writer[0] in [log.launch for log in logs[number + 1 :]]:
                return arrival
        return None

    def subtler_difference(self, value: float, right: float) -> Stray | None:
        """For an element that came from the right inputs, all in all."""
        if not (self.has_gradient and self._used.size) or self._traced.is_coarse:
            return None
        # But for the element's own, each should get there in as many ways as the others.
        paths = np.sort(
            np.concatenate(
                [o.paths for o in self._traced.origins if o.array in self._tensor.arrays]
            )
        )
        self.is_conclusive &= len(np.unique(paths[:-1])) <= 1
        return self._swapped(value) or self._repeated(value, right) or self._part()

    def _swapped(self, value: float) -> Stray | None:
        """Where one element counts for most, the reference can be made to repeat the mistake."""
        chief = int(np.argmax(np.nan_to_num(np.abs(self._gradient), nan=0)))
        if not self._gradient[chief]:
            return None
        lone = [found for found in self._by_line.values() if len(found) == 1 and found[0] != chief]
        for found in lone[:_MOST_SWAPS]:
            repeated = self._dependence.with_swap(self._position, chief, int(found[0]))
            if repeated is not None and math.isclose(repeated, value, rel_tol=SAME_VALUE):
                wanted = np.array([chief])
                stray = self._stray(Slip.DIFFERENT, wanted, found, wanted, found)
                line = next(line for line, these in self._by_line.items() if these is found)
                return self._pin(stray, next(r for r, _ in self._reads if r.event.location == line))
        return None

    def _repeated(self, value: float, right: float) -> Stray | None:
        """In a sum, each path from an element adds it once."""
        origins = [found for found in self._traced.origins if found.array in self._tensor.arrays]
        if len(origins) != 1 or len(origins[0].indices) != len(self._used):
            return None
        surplus = origins[0].paths.astype(float) / origins[0].paths.min() - 1
        values = self._tensor.numbers[self._used]
        if not np.isfinite(values).all():
            return None
        terms = values * self._gradient[self._used]
        error, scale = right + surplus @ terms - value, (surplus + 1) @ np.abs(terms)
        if not surplus.any() or not abs(error) <= min(SAME_VALUE * scale, abs(value - right) / 10):
            return None
        extra = self._used[surplus > 0]
        stray = self._stray(Slip.REPEATED, self._used, self._used, _NONE, extra)
        lanes = sum(np.isin(found, extra[0]).sum() for _, found in self._reads)
        if lanes > 1:
            return self._pin(stray, self._read_of(extra[:1]))
        return self._blamed(stray)

    def _part(self) -> Stray | None:
        """Two passes over a row, as for a maximum and a sum, should take in the same elements."""
        if not any(len(found) == len(self._used) for found in self._by_line.values()):
            return None
        for line, found in self._by_line.items():
            if 1 < len(found) < len(self._used):
                missing = np.setdiff1d(self._used, found)
                stray = self._stray(Slip.PART, self._used, found, missing, _NONE)
                stray.through = line
                return self._blamed(stray)
        return None
