"""Host copies of GPU buffers, so that the simulator can run a launch on CUDA tensors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from workbench.backends.gpu import driver
from workbench.backends.gpu.driver import call
from workbench.core.buffers import Buffer, HostBytes, spans_of


@contextmanager
def mirrored(buffers: Sequence[Buffer], gpu: int) -> Iterator[Callable[[Buffer], HostBytes]]:
    """Copies in, and back afterwards. Buffers that overlap on the GPU overlap here too."""
    copies = {span.start: np.empty(len(span), np.uint8) for span in spans_of(buffers)}

    def host_bytes(buffer: Buffer) -> HostBytes:
        start = max(start for start in copies if start <= buffer.address)
        return copies[start][buffer.address - start :][: buffer.nbytes]

    with driver.activated(gpu):
        call("cuCtxSynchronize")
        for start, copy in copies.items():
            call("cuMemcpyDtoH", copy.ctypes.data, start, len(copy))
        yield host_bytes
        for start, copy in copies.items():
            call("cuMemcpyHtoD", start, copy.ctypes.data, len(copy))
        call("cuCtxSynchronize")
