"""Runs a library's call as work in a stream, with the memory that it uses as torch tensors."""

import math
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from workbench.analysis.timing.ideal import ideal_kernel
from workbench.core.buffers import UNWRITTEN_WORD, is_tensor
from workbench.hostcode.calls.memcpy_operands import Operand
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.costs import kernel_cost
from workbench.hostcode.device.ordering import Stream
from workbench.hostcode.device.problems import ApiError, Code, FatalError
from workbench.hostcode.device.runners import Stopwatch
from workbench.hostcode.device.submitting import submit
from workbench.hostcode.device.work import MemoryTouched, Touch, Touched, Work, WorkKind
from workbench.hostcode.libraries.arrays import POINTER, StridedArray, find_on_device

if TYPE_CHECKING:
    from torch import Tensor

# By an element's size: an integer type as wide, and its value in memory that nothing has written.
# Of two halves in a word only the upper is looked at, since the lower is an ordinary number.
_UNWRITTEN = {
    2: ("int16", UNWRITTEN_WORD >> 16),
    4: ("int32", UNWRITTEN_WORD),
    8: ("int64", UNWRITTEN_WORD << 32 | UNWRITTEN_WORD),
}
_IDEAL = (
    "each call of cuBLAS or cuRAND counts as an ideal kernel, which only the card's bandwidth or "
    "arithmetic limits. NVIDIA's own take longer."
)
_stopwatch = cache(Stopwatch)


class Computation:
    """One run of a call. Ask for inputs, then outputs, and only then compute.

    That way an error in any argument leaves all memory as it was.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.device = str(context.device) if context.device.is_gpu else "cpu"
        self._touched: list[MemoryTouched] = []
        self._inputs: list[StridedArray] = []
        self._outputs: list[tuple[StridedArray, Operand, Tensor | None]] = []
        self._bytes_moved, self._flops, self._flop_bytes = 0, 0, 4

    def read(self, array: StridedArray) -> "Tensor":
        operand = find_on_device(self.context, array)
        data = self._in_place(array, operand)
        tensor = _shaped(array, self._copied(array, operand) if data is None else data)
        self._check_written(array, operand, tensor)
        self._note(array, operand, Touch.READ)
        self._inputs.append(array)
        return tensor

    def write(
        self, array: StridedArray, is_read: bool = False, may_overlap: bool = False
    ) -> "Tensor":
        """With `may_overlap`, the call is defined even if an input is the same memory."""
        operand = find_on_device(self.context, array)
        if array.overlaps_itself:
            raise ApiError(
                Code.INVALID_VALUE,
                f"{self.context.function} would write several results to one element of "
                f"`{array.name}`",
                f"The arguments make `{array.name}` {array.layout}.",
            )
        shared = next((one for one in self._inputs if _overlap(one, array)), None)
        if shared and not may_overlap:
            self.context.warn(
                f"{self.context.function} writes `{array.name}` while it reads `{shared.name}`, "
                "and they share memory",
                "On a GPU the result is then undefined. Give the result memory of its own.",
            )
        staged = None
        if shared or (data := self._in_place(array, operand)) is None:
            data = staged = self._copied(array, operand)
        tensor = _shaped(array, data)
        if is_read:
            self._check_written(array, operand, tensor)
            self._bytes_moved += _bytes_of(array)
        self._note(array, operand, Touch.WRITE)
        self._outputs.append((array, operand, staged))
        return tensor

    def count_flops(self, flops: int, element_bytes: int) -> None:
        """For a call that its arithmetic may limit. Any other is estimated by its bytes alone."""
        self._flops, self._flop_bytes = flops, element_bytes

    def compute(self, calculate: Callable[[], object]) -> None:
        """On a GPU, events count the time that this takes."""
        context, timeline = self.context, self.context.timeline
        if context.device.is_gpu and timeline.is_timing:
            context.problems.say_once(
                "Note: events here time the workbench's own versions of cuBLAS and cuRAND. To "
                "time NVIDIA's, run with --nvcc."
            )
            timeline.seconds += _stopwatch(context.device.number).seconds(calculate)
        else:
            started = time.perf_counter()
            calculate()
            timeline.seconds += time.perf_counter() - started

    def finish(self) -> Touched:
        for array, operand, staged in self._outputs:
            if staged is not None:
                # Only the array's own elements, since another output may lie in its gaps.
                merged = self._copied(array, operand)
                _shaped(array, merged).copy_(_shaped(array, staged))
                operand.write(0, merged.cpu().numpy())
            if operand.allocation:
                is_dense = len(array.spans(0).starts) == 1
                self.context.memory.note_written(
                    operand.allocation, array.nbytes if is_dense else 0
                )
        if (context := self.context).timeline.schedule:
            work = self._bytes_moved, self._flops, self._flop_bytes
            cost = kernel_cost(ideal_kernel(context.function, context.rated_card, *work))
            context.timeline.cost = cost._replace(caveat=_IDEAL)
        return self._touched

    def _in_place(self, array: StridedArray, operand: Operand) -> "Tensor | None":
        """Its bytes, if they are in a tensor on the device that computes."""
        if not (found := operand.allocation) or found.contents.device != self.context.device:
            return None
        start, owner = array.address - found.address, found.contents.owner
        return owner[start : start + array.nbytes] if is_tensor(owner) else None

    def _copied(self, array: StridedArray, operand: Operand) -> "Tensor":
        import torch

        return torch.tensor(operand.read(0, array.nbytes), device=self.device)

    def _note(self, array: StridedArray, operand: Operand, touch: Touch) -> None:
        self._bytes_moved += _bytes_of(array)
        if found := operand.allocation:
            spans = array.spans(array.address - found.address)
            self._touched.append(MemoryTouched(found, spans, touch))
        elif variable := (place := self.context.variables.at(array.address))[0]:
            self._touched.append(MemoryTouched(variable, array.spans(place[1]), touch))

    def _check_written(self, array: StridedArray, operand: Operand, tensor: "Tensor") -> None:
        import torch

        context, found, size = self.context, operand.allocation, array.element.size
        if not (found and found.contents.may_be_unwritten and size in _UNWRITTEN):
            return
        dtype, sentinel = _UNWRITTEN[size]
        is_unwritten = tensor.view(getattr(torch, dtype)) == sentinel
        if not is_unwritten.any():
            return
        what = context.memory.describe(found)
        how = "only partly written" if found.is_touched else "never written"
        error = FatalError(
            f"{context.function} reads `{array.name}`, but {what} was {how}",
            f"Memory from cudaMalloc starts out holding garbage. {array.unwritten_hint}",
        )
        if array.element is POINTER:  # There is nothing to go on with.
            raise ApiError(Code.INVALID_VALUE, error.message, error.hint)
        if not context.has_errors:
            context.problems.add(context.frames, error)


def submit_computation(
    context: Context, stream: int, run: Callable[[Computation], None]
) -> Stream | None:
    """Gives the stream that it ran in, or None if it has become a graph's node."""

    def perform() -> Touched:
        run(computation := Computation(context))
        return computation.finish()

    return submit(context, stream, Work(WorkKind.KERNEL, context.function, context.frames, perform))


def _bytes_of(array: StridedArray) -> int:
    """Without its gaps, and with an element that it repeats only once."""
    return min(array.nbytes, math.prod(array.shape) * array.element.size)


def _shaped(array: StridedArray, data: "Tensor") -> "Tensor":
    import torch

    return data.view(getattr(torch, array.element.dtype)).as_strided(array.shape, array.strides)


def _overlap(one: StridedArray, other: StridedArray) -> bool:
    if one.address + one.nbytes <= other.address or other.address + other.nbytes <= one.address:
        return False
    return one.spans(one.address).first_shared(other.spans(other.address)) is not None
