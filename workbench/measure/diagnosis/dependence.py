"""Which inputs a function uses for one element: by its gradient, or else by nudging them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import torch

from workbench.backends.interpreter.values import Value
from workbench.measure.diagnosis.evidence import OutputOf

_MOST_CALLS = 400
SAME_VALUE = 1e-4
# A maximum of sums passes over a modest change to one term.
_HARD_NUDGE = 100


class Dependence:
    """Inputs are known by their positions, and their elements by flat indices."""

    def __init__(
        self,
        function: OutputOf,
        inputs: Sequence[torch.Tensor],
        element: int,
    ) -> None:
        self._function, self._element = function, element
        self._inputs = [tensor.detach() for tensor in inputs]
        self._calls_left = _MOST_CALLS

    @cached_property
    def gradients(self) -> list[Value]:
        """Flat, and None for an input that has none."""
        leaves = [t.clone().requires_grad_(t.is_floating_point()) for t in self._inputs]
        # The reference may be a kernel, or work in place, or give integers.
        with suppress(Exception), torch.enable_grad():
            self._function([leaf.clone() for leaf in leaves]).reshape(-1)[self._element].backward()
        found = (leaf.grad for leaf in leaves)
        return [None if g is None else g.double().cpu().reshape(-1).numpy() for g in found]

    def answer(self, position: int, values: torch.Tensor) -> torch.Tensor | None:
        """The whole output with other values for one input, or None if there is none to be had."""
        self._calls_left -= 1
        if self._calls_left < 0:
            return None
        inputs = [tensor.clone() for tensor in self._inputs]
        inputs[position].copy_(values.reshape(inputs[position].shape))
        try:
            with torch.no_grad():
                return self._function(inputs).detach().reshape(-1)
        except Exception:
            return None

    @cached_property
    def _usual(self) -> torch.Tensor | None:
        return self.answer(0, self._inputs[0])

    def gives(self, output: torch.Tensor | None) -> bool:
        """It may not, if it has a state of its own, or if copies of its inputs will not do."""
        usual = self._usual
        if usual is None or output is None or usual.numel() != output.numel():
            return False
        return torch.allclose(usual.cpu().double(), output.reshape(-1).double(), equal_nan=True)

    def matters(
        self, position: int, indices: Value, to: torch.Tensor | None = None, strength: int = 1
    ) -> bool | None:
        """Whether other values there can change the element, or else any in the flat mask `to`.

        None if it cannot be told.
        """
        is_known, usual = False, self._usual
        part = slice(self._element, self._element + 1) if to is None else to.cpu()
        for nudged in self._nudges(position, indices, strength):
            found = self.answer(position, nudged)
            if usual is None or found is None or found.shape != usual.shape:
                return None
            is_known = True
            if not torch.allclose(found[part].double(), usual[part].double(), 0, 0, True):
                return True
        return False if is_known else None

    def can_give(self, value: float, position: int, indices: Value) -> bool:
        """Whether a nudge there gives the element this value."""
        answers = (self.answer(position, nudged) for nudged in self._nudges(position, indices))
        return any(
            found is not None
            and found.numel() > self._element
            and math.isclose(float(found[self._element]), value, rel_tol=SAME_VALUE)
            for found in answers
        )

    def _nudges(self, position: int, indices: Value, strength: int = 1) -> Iterator[torch.Tensor]:
        flat, places = self._inputs[position].reshape(-1), torch.from_numpy(np.array(indices))
        values: Sequence[float] = ()
        if flat.is_floating_point():
            large = 2 * float(flat.double().abs().nan_to_num(0, 0, 0).max()) + 1
            large = min(strength * large, torch.finfo(flat.dtype).max)
            values = (large, -large)
        # An integer may be an index, and a bad one would break the GPU.
        elif flat.is_cpu and (ends := (int(flat.min()), int(flat.max())))[0] < ends[1]:
            values = ends
        for value in values:
            yield flat.index_fill(0, places.to(flat.device), value)

    def some_that_matter(self, position: int, indices: Value, most: int) -> Value:
        """The first few, by bisection."""
        found: list[int] = []
        waiting = [indices] if len(indices) else []
        while waiting and len(found) < most:
            if self.matters(position, part := waiting.pop()):
                if len(part) == 1:
                    found.append(int(part[0]))
                else:
                    waiting += [part[len(part) // 2 :], part[: len(part) // 2]]
        return np.array(found, np.int64)

    def some_that_do_not(self, position: int, indices: Value, by_ends: bool) -> Value:
        """All of them, or else those at the ends, where a loop that goes too far adds them."""
        if not len(indices) or self.matters(position, indices) is False:
            return indices
        if not by_ends:
            return indices[:0]
        ends = np.unique([*indices[:2], *indices[-2:]])
        return ends[[self.matters(position, [end], strength=_HARD_NUDGE) is False for end in ends]]

    def with_swap(self, position: int, first: int, second: int) -> float | None:
        """The element, had two of an input's changed places."""
        flat = self._inputs[position].reshape(-1).clone()
        flat[first], flat[second] = flat[second].clone(), flat[first].clone()
        found = self.answer(position, flat)
        return None if found is None else float(found[self._element])
