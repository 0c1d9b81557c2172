"""Launches that the library's own ops plan once and repeat many times.

An op has checked its tensors already, so on a GPU it takes the fast path with no more checks. In
the simulator, and under `check` or `inspect`, it takes the general route.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from workbench.backends.gpu import driver
from workbench.backends.gpu.tables import ResidentTable
from workbench.backends.targets import target_for
from workbench.core.datatypes import Pointer, Struct, accepted_dtypes
from workbench.core.devices import LaunchShape, occupancy
from workbench.core.target import SIMULATED, Device, Target
from workbench.runtime.arguments import bind
from workbench.runtime.dispatch import dispatch
from workbench.runtime.entry import Entry
from workbench.runtime.fastpath import (
    Launcher,
    Prepacked,
    packed_shape,
    prepacked,
    trusting_launcher,
)
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import OVERRIDES
from workbench.runtime.packing import pack


class ArgumentTable(NamedTuple):
    """A list of tensors or of dicts, in two forms: as the GPU reads it, and as `rows` makes it."""

    resident: ResidentTable
    rows: Callable[[], list[Any]]

    def data_ptr(self) -> int:
        return self.resident.address()


class _Null:
    data_ptr = int  # Called, it gives 0, and sooner than a method would.


NULL = _Null()


def _target_of(device: torch.device) -> Target:
    """A plan is kept whichever card is chosen later, so for the CPU it is always the T4's."""
    return target_for(Device("cuda", device.index or 0)) if device.type == "cuda" else SIMULATED


def launches_raw() -> bool:
    """False under `check` and `inspect`, which guard or simulate every launch."""
    forced = OVERRIDES.get().forced
    return forced is None or forced is Mode.RAW


def is_being_captured(device: torch.device) -> bool:
    """Whether work on this device is now recorded into a CUDA graph instead of run."""
    return device.type == "cuda" and driver.is_capturing(driver.current_stream(device.index))


def resident_blocks(
    entry: Entry, threads: int, device: torch.device, most_per_sm: int | None = None
) -> int:
    """How many blocks of a kernel the device runs at one time."""
    target = _target_of(device)
    resources = entry.resources(target)
    each = occupancy(target.card, threads, resources.registers, resources.shared_bytes)
    per_sm = min(each.blocks_per_sm, most_per_sm or each.blocks_per_sm)
    return target.card.multiprocessors * max(1, per_sm)


def memory_of(tensor: torch.Tensor) -> torch.Tensor:
    """From a tensor's first element to its last, gaps included: what a kernel given it can see."""
    extent = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.detach().as_strided((extent if tensor.numel() else 0,), (1,))


class PlannedLaunch:
    """`constants` gives the kernel's last parameters by name, and a call gives the others.

    A pointer takes a tensor of any strides, an `ArgumentTable` or `NULL`.
    """

    def __init__(
        self,
        entry: Entry,
        blocks: int,
        block: tuple[int, int],
        device: torch.device,
        constants: Mapping[str, Any],
    ) -> None:
        self._entry = entry
        self._shape = LaunchShape((blocks, 1, 1), (*block, 1))
        self._packed_shape = packed_shape(self._shape)
        self._device = device
        self._target = _target_of(device)
        self._is_on_gpu = not self._target.is_simulated
        parameters = entry.signature.parameters
        last = parameters[len(parameters) - len(constants) :]
        self._constants = tuple(constants[parameter.name] for parameter in last)
        self._packed_constants = tuple(
            bytes(pack(p.type, value, p.name).data) if isinstance(p.type, Struct) else value
            for p, value in zip(last, self._constants, strict=True)
        )
        self._launcher: Launcher | None = None

    def __call__(self, *values: Any) -> None:
        forced = OVERRIDES.get().forced
        if self._is_on_gpu and (forced is None or forced is Mode.RAW):
            launcher = self._launcher
            if launcher and launcher(self._packed_shape, 0, 0, values + self._packed_constants):
                return
            if (
                self._launcher is None
                and (own := self._entry.loaded(self._target)).is_self_contained
            ):
                self._launcher = trusting_launcher(own.function)
            if launcher := self._launcher:
                arguments = (self._packed_shape, 0, 0, values + self._packed_constants)
                # Another GPU may be the current one, or this thread may have no context yet.
                with torch.cuda.device(self._device), driver.activated(self._device.index):
                    if launcher(*arguments):
                        return
        bound = bind(self._entry.signature, self._ordinary(values))
        dispatch(self._entry, self._shape, bound, raw=True, is_trusted=True)

    def prepacked(self, stream: int, *values: Any) -> Prepacked | None:
        """For a caller that `launches_raw`, outside any capture. `values` precede the constants.

        None unless a call has taken the fast path.
        """
        if self._launcher is None:
            return None
        function = self._entry.loaded(self._target).function
        return prepacked(function, self._packed_shape, stream, values + self._packed_constants)

    def _ordinary(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        """The arguments as a learner would pass them."""
        parameters = self._entry.signature.parameters
        return tuple(
            self._converted(parameter.type, value)
            for parameter, value in zip(parameters, values + self._constants, strict=True)
        )

    def _converted(self, ctype: Any, value: Any) -> Any:
        if isinstance(value, ArgumentTable):
            return [self._converted(ctype.target, row) for row in value.rows()]
        if isinstance(ctype, Struct) and isinstance(value, dict):
            return {f.name: self._converted(f.type, value[f.name]) for f in ctype.fields}
        if not isinstance(ctype, Pointer):
            return value
        if value is NULL:
            return torch.empty(0, dtype=element_dtype(ctype), device=self._device)
        return memory_of(value)


def element_dtype(pointer: Pointer) -> torch.dtype:
    """A dtype that a tensor for this parameter may have."""
    return getattr(torch, (accepted_dtypes(pointer.target) or ("uint8",))[0])
