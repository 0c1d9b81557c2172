"""A repeated reduction on a GPU, in as few calls as Python allows.

Below some millions of elements the host takes longer than the kernel, and each call shows.
"""

from collections.abc import Callable
from typing import Any

import torch

from workbench.backends.gpu import driver
from workbench.core import torch_private
from workbench.ops.operands import Form
from workbench.runtime.fastpath import Prepacked
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import OVERRIDES

# Takes the input's address, and gives the result or a tuple of them. None if it declines, and then
# nothing ran.
Shortcut = Callable[[int], Any]


def shortcut_for(by_stream: dict[int, Prepacked], result: Form, results: int) -> Shortcut:
    """It serves the streams that the caller puts in `by_stream`, now or later."""
    dtype, shape, strides, gpu = result.dtype, result.shape, result.strides, result.device.index
    overrides, raw, is_only_gpu = OVERRIDES.get, Mode.RAW, driver.gpu_count() == 1
    empty, current_stream = torch_private.empty_on_current_gpu, torch_private.current_stream_handle
    is_capturing = torch.cuda.is_current_stream_capturing

    def shortcut(address: int) -> Any:
        forced = overrides().forced
        if forced is not None and forced is not raw:
            return None
        if not is_only_gpu and torch.cuda.current_device() != gpu:
            return None
        stream = current_stream(gpu)
        if stream and is_capturing():
            return None
        try:
            free, launch = by_stream[stream]
            fill = free.pop()
        except LookupError:  # A new stream, or another thread is launching on this one.
            return None
        try:
            if results == 1:
                made: Any = empty(shape, strides, dtype)
                fill(address, made.data_ptr())
            else:
                made = tuple([empty(shape, strides, dtype) for _ in range(results)])
                fill(address, *[y.data_ptr() for y in made])
            return None if launch() else made
        finally:
            free.append(fill)

    return shortcut
