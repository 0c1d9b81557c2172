"""The part of `torch.cuda` that the workbench and its tests use."""

from contextlib import contextmanager, nullcontext

import torch

from support.fake_gpu.driver import NAME
from workbench.core import torch_private

TOTAL_BYTES = 64 << 20
# What each launch or operator seems to take. It is long, so that a benchmark repeats little.
TICK_MILLISECONDS = 10


class Generator:
    """Keeps only what `wb.fuse` reads. torch's own numbers come from the CPU's generator."""

    def __init__(self):
        self.manual_seed(0)

    def manual_seed(self, seed):
        self._seed, self._offset = seed, 0

    def initial_seed(self):
        return self._seed

    def get_offset(self):
        return self._offset

    def set_offset(self, offset):
        assert offset % 4 == 0
        self._offset = offset

    def get_state(self):
        return self._seed, self._offset

    def set_state(self, state):
        self._seed, self._offset = state


def replace(patch, device):
    generator = Generator()

    class Stream:
        def __init__(self):
            stream = device.new_stream()
            self.cuda_stream, self.synchronize = stream.handle, stream.synchronize

    @contextmanager
    def stream(chosen):
        before, device.thread.stream = device.thread.stream, chosen.cuda_stream
        try:
            yield
        finally:
            device.thread.stream = before

    class Event:
        def __init__(self, enable_timing):
            self._ticks = self._stream = None

        def record(self):
            self._ticks, self._stream = None, device.current_stream
            self._stream.enqueue(lambda: setattr(self, "_ticks", device.ticks))

        def synchronize(self):
            self._stream.synchronize()

        def elapsed_time(self, end):
            return (end._ticks - self._ticks) * TICK_MILLISECONDS

    class CUDAGraph(list):
        """It holds only the driver's work: a torch operator cannot be captured."""

        def replay(self):
            for work in self:
                device.current_stream.enqueue(work)

    @contextmanager
    def graph(captured):
        device.synchronize()
        with stream(Stream()):
            device.current_stream.captured = captured
            try:
                yield
            finally:
                device.current_stream.captured = None

    def memory_snapshot():
        blocks = [
            {
                "address": allocation.address,
                "requested_size": len(data),
                "state": "active_allocated",
            }
            for allocation, data in device.memory.live()
        ]
        return [{"device": 0, "blocks": blocks}]

    replacements = {
        "is_available": lambda: True,
        "is_initialized": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "device": lambda index: nullcontext(),
        "get_arch_list": lambda: ["sm_75"],
        "get_device_name": lambda: NAME,
        "synchronize": device.synchronize,
        "is_current_stream_capturing": lambda: device.current_stream.captured is not None,
        "mem_get_info": lambda index=0: (TOTAL_BYTES, TOTAL_BYTES),
        "memory_reserved": lambda: 0,
        "memory_allocated": lambda: 0,
        "default_generators": (generator,),
        "manual_seed_all": generator.manual_seed,
    }
    for made in (Stream, stream, Event, CUDAGraph, graph, memory_snapshot):
        replacements[made.__name__] = made
    for name, replacement in replacements.items():
        patch.setattr(torch.cuda, name, replacement)
    patch.setattr(torch_private, "empty_on_current_gpu", torch_private._public_empty)
    patch.setattr(torch_private, "current_stream_handle", lambda index: device.thread.stream)
