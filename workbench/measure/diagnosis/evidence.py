"""A failed run as the debugger kept it, and where its tensors are in the kernels' memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from workbench.backends.interpreter.values import Value
from workbench.core.datatypes import Scalar
from workbench.debugger.arrays import NamedArray
from workbench.debugger.launches import KeptLaunch, bytes_at
from workbench.debugger.session import Debugger
from workbench.debugger.slicing import Origin
from workbench.measure.poison import is_poison
from workbench.measure.reruns import are_far_apart
from workbench.measure.verdicts import CheckFailure

OutputOf = Callable[[list[torch.Tensor]], torch.Tensor]


@dataclass(frozen=True, eq=False)
class JudgedOutput:
    """`actual` is the very tensor that the run left. `wrong` is a flat mask, if any is wrong."""

    name: str
    actual: torch.Tensor
    right: torch.Tensor | None = None
    wrong: torch.Tensor | None = None


def judged_output(name: str, actual: torch.Tensor, problem: CheckFailure | None) -> JudgedOutput:
    if problem and problem.mismatch:
        return JudgedOutput(name, actual, problem.mismatch.right, problem.mismatch.wrong)
    return JudgedOutput(name, actual)


@dataclass(frozen=True, eq=False)
class GivenInput:
    """`given` is the very tensor that the run got, and `values` are what it held at the start."""

    name: str
    given: torch.Tensor
    values: torch.Tensor


@dataclass(frozen=True)
class WrongRun:
    """`reference` and `mine` give the failing output for other values of the inputs.

    They are None if it depends on more than those, as it does after several steps.
    """

    debugger: Debugger
    inputs: Sequence[GivenInput]
    failing: JudgedOutput
    others: Sequence[JudgedOutput]
    reference: OutputOf | None = None
    mine: OutputOf | None = None


def addresses_of(tensor: torch.Tensor) -> Value:
    """Of each element, in the order of a flat index."""
    offsets = np.zeros((), np.int64)
    for length, stride in zip(tensor.shape, tensor.stride(), strict=True):
        offsets = offsets[..., None] + stride * np.arange(length)
    return tensor.data_ptr() + tensor.element_size() * offsets.reshape(-1)


def bytes_of(tensor: torch.Tensor) -> Value:
    return tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()


def contents(launch: KeptLaunch, array: NamedArray, *, is_after: bool) -> Value:
    spans = launch.after if is_after else launch.before
    return bytes_at(launch.shelf.open(), spans, array.address, array.nbytes)


class PlacedTensor:
    """A tensor whose elements are at these `addresses`, in the `arrays` that kernels got."""

    def __init__(
        self, name: str, values: torch.Tensor, addresses: Value, arrays: list[NamedArray]
    ) -> None:
        self.values, self.addresses, self.arrays = values, addresses, arrays
        whole = (a for a in arrays if (a.address, a.nbytes) == (addresses.min(), values.nbytes))
        # Buffers that swap between launches have several names in the kernel, and none will do.
        names = {array.name for array in whole}
        self.name, self.given_name = min(names) if len(names) == 1 else name, name
        self.is_swapped = len(names) > 1

    def label(self, index: int) -> str:
        return element_label(self.name, self.values.shape, index)

    @cached_property
    def numbers(self) -> Value:
        return self.values.detach().cpu().double().reshape(-1).numpy()

    @cached_property
    def _order(self) -> Value:
        return np.argsort(self.addresses, kind="stable")

    def elements_at(self, starts: Value, size: int) -> Value:
        """Those that are in the `size` bytes from any of these addresses."""
        step = self.values.element_size()
        wanted = np.unique(starts[:, None] + np.arange(0, size, step))
        ordered = self.addresses[self._order]
        found = np.maximum(np.searchsorted(ordered, wanted, "right") - 1, 0)
        is_inside = (wanted >= ordered[found]) & (wanted < ordered[found] + step)
        return np.unique(self._order[found[is_inside]])

    def elements_in(self, origins: Sequence[Origin]) -> Value:
        parts = [
            self.elements_at(array.address + array.element.size * indices, array.element.size)
            for _, array, indices, _ in origins
            if array in self.arrays
        ]
        return np.unique(np.concatenate([np.empty(0, np.int64), *parts]))

    def in_array(self, index: int) -> tuple[NamedArray, int] | None:
        address = int(self.addresses[index])
        array = next((a for a in self.arrays if 0 <= address - a.address < a.nbytes), None)
        return (array, (address - array.address) // array.element.size) if array else None


def element_label(name: str, shape: Sequence[int], index: int) -> str:
    return f"{name}[{', '.join(map(str, np.unravel_index(index, shape)))}]" if shape else name


def _named_arrays(debugger: Debugger) -> list[tuple[KeptLaunch, NamedArray]]:
    arrays = debugger.memory.arrays
    return [(launch, array) for launch in debugger.launches for array in arrays[launch]]


def place_tensor(debugger: Debugger, name: str, tensor: torch.Tensor) -> PlacedTensor | None:
    """None if no kernel got its memory."""
    if tensor.layout != torch.strided or not tensor.numel() or tensor.is_complex():
        return None
    addresses = addresses_of(tensor)
    low, high = addresses.min(), addresses.max()
    arrays = [
        a for _, a in _named_arrays(debugger) if a.address <= high and low < a.address + a.nbytes
    ]
    return PlacedTensor(name, tensor, addresses, arrays) if arrays else None


def place_input(debugger: Debugger, found: GivenInput) -> PlacedTensor | None:
    """A kernel may have been given an exact copy, as from `.contiguous()` or `.clone()`."""
    if placed := place_tensor(debugger, found.name, found.given):
        placed.values = found.values
        return placed
    values = found.values
    if values.layout != torch.strided or values.is_complex() or values.unique().numel() < 2:
        return None
    for launch, array in _named_arrays(debugger):
        is_alike = array.nbytes == values.nbytes
        if is_alike and np.array_equal(contents(launch, array, is_after=False), bytes_of(values)):
            copies = [a for _, a in _named_arrays(debugger) if a.address == array.address]
            addresses = array.address + values.element_size() * np.arange(values.numel())
            return PlacedTensor(found.name, values, addresses, copies)
    return None


def place_element(
    debugger: Debugger, output: JudgedOutput, index: int
) -> tuple[NamedArray, int] | None:
    """Where a kernel left an element of a result. None if torch has computed it since.

    A result that is a copy, as from `.contiguous()`, is found by its value, if that is unique.
    """
    value = bytes_of(output.actual.reshape(-1)[index])
    latest = {array.address: (launch, array) for launch, array in _named_arrays(debugger)}
    placed = place_tensor(debugger, output.name, output.actual)
    if placed and (found := placed.in_array(index)):
        launch, array = latest[found[0].address]
        start = int(placed.addresses[index]) - array.address
        kept = contents(launch, array, is_after=True)[start : start + len(value)]
        is_same = np.array_equal(kept, value)
        return (array, start // array.element.size) if is_same else None
    matches = []
    for launch, array in latest.values():
        if array.element.size == len(value):
            before, after = (
                contents(launch, array, is_after=is_after).reshape(-1, len(value))
                for is_after in (False, True)
            )
            is_match = (after == value).all(axis=1) & (before != after).any(axis=1)
            matches += [(array, int(at)) for at in np.flatnonzero(is_match)[:2]]
    return matches[0] if len(matches) == 1 and len(value) > 2 and value.any() else None


def unset_elements(origin: Origin) -> Value:
    """Those that still held the marker of `torch.empty`."""
    element = origin.array.element
    if not isinstance(element, Scalar) or element.size == 1:
        return origin.indices[:0]
    held = contents(origin.launch, origin.array, is_after=False).reshape(-1, element.size)
    values = torch.from_numpy(held[origin.indices]).view(getattr(torch, element.dtype))
    return origin.indices[is_poison(values).reshape(-1).numpy()]


def holder_of(debugger: Debugger, right: torch.Tensor) -> tuple[KeptLaunch, NamedArray] | None:
    """A tensor that the last launch changed, and left with these values."""
    launch = debugger.launches[-1]
    for array in debugger.memory.arrays[launch]:
        if array.nbytes == right.nbytes and right.numel() > 1:
            before, after = (
                contents(launch, array, is_after=is_after) for is_after in (False, True)
            )
            values = torch.from_numpy(after.copy()).view(right.dtype)
            if (before != after).any() and not are_far_apart([values], [right.reshape(-1)]):
                return launch, array
    return None
