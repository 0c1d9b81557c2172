"""A fake T4 on top of the simulator, so that the GPU's route is tested where there is no GPU.

It stands in for the CUDA driver and for torch's CUDA side, and nothing of the workbench is left
out. It shows that the host code is right. Only a real GPU shows that the device code is.
"""

from contextlib import contextmanager

import pytest

from support.fake_gpu import torch_cuda
from support.fake_gpu.device import Device
from support.fake_gpu.driver import Driver
from support.fake_gpu.tensors import CudaTensors
from workbench.backends.gpu import driver, guarded
from workbench.backends.interpreter.instructions import movement
from workbench.ptx.code import DeviceCode

# The guard reads the clock every 1,024 turns of a loop, which take the simulator about this long.
NANOSECONDS_PER_READING = 10_000_000


@contextmanager
def installed():
    """For a whole process, since the workbench caches what it learns about the GPU."""
    device = Device()
    api = Driver(device)
    cubin_of, assemble = DeviceCode.cubin.fget, guarded.assemble

    # The simulator cannot run a cubin, so each is noted with the PTX that it was assembled from.
    def noted_cubin(code):
        api.ptx_of[cubin_of(code)] = code.ptx
        return cubin_of(code)

    def noted_link(ptx, *options):
        linked = assemble(ptx, *options)
        api.ptx_of[linked.cubin] = ptx
        return linked

    with pytest.MonkeyPatch.context() as patch, CudaTensors(device):
        patch.setattr(driver, "api", lambda: api)
        patch.setattr(DeviceCode, "cubin", property(noted_cubin))
        patch.setattr(guarded, "assemble", noted_link)
        patch.setattr(movement, "TICKS_PER_READING", NANOSECONDS_PER_READING)
        torch_cuda.replace(patch, device)
        yield device
