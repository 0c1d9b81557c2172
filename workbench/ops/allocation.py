"""Memory for results and for work in progress. torch.empty takes about as long as a launch."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch

from workbench.backends.gpu import driver
from workbench.core import torch_private
from workbench.runtime.planned import is_being_captured, launches_raw

# CUDA's name for a different stream in each thread of the host.
_PER_THREAD_STREAM = 2
_LEAST_LENGTH = 4096

_shared: dict[tuple[int, "Scratch"], tuple[torch.Tensor, torch.Tensor]] = {}


def allocator(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype, device: torch.device
) -> Callable[[], torch.Tensor]:
    """A function that makes an unset tensor."""
    ordinary = partial(torch.empty_strided, shape, strides, dtype=dtype, device=device)
    if device.type != "cuda":
        return ordinary
    quick, is_only_gpu = torch_private.empty_on_current_gpu, driver.gpu_count() == 1
    shape = tuple(shape)

    def allocate() -> torch.Tensor:
        # The measuring tools watch torch's operators, and the quick way is not one.
        if launches_raw() and (is_only_gpu or torch.cuda.current_device() == device.index):
            return quick(shape, strides, dtype)
        return ordinary()

    return allocate


def reusable_stream(device: torch.device) -> int | None:
    """The current stream, unless what is set up for a launch on it now may serve no other."""
    # A checked launch may be stopped half-way. A graph may be replayed on any stream.
    if device.type != "cuda" or not launches_raw() or is_being_captured(device):
        return None
    stream = driver.current_stream(device.index)
    return None if stream == _PER_THREAD_STREAM else stream


class Scratch(NamedTuple):
    """`size` unset elements, and `tickets` counters that a kernel finds at 0 and must leave so."""

    device: torch.device
    dtype: torch.dtype
    size: int
    tickets: int

    def get(self) -> tuple[torch.Tensor, torch.Tensor]:
        """A stream runs one launch at a time, so its launches share these. They are never freed."""
        if (stream := reusable_stream(self.device)) is None:
            return self._new()
        # Powers of two, so that a stream has only a few sizes, however many shapes it meets.
        size, tickets = (max(_LEAST_LENGTH, 1 << (n - 1).bit_length()) for n in self[2:])
        key = stream, self._replace(size=size, tickets=tickets)
        return _shared.get(key) or _shared.setdefault(key, key[1]._new())

    def _new(self) -> tuple[torch.Tensor, torch.Tensor]:
        return (
            torch.empty(self.size, dtype=self.dtype, device=self.device),
            torch.zeros(self.tickets, dtype=torch.int32, device=self.device),
        )
