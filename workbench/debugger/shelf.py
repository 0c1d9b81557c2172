"""Copies of memory as it was around each launch. Large ones go to a temporary file."""

import hashlib
import tempfile

import numpy as np

from workbench.core.buffers import ALLOCATION_ALIGNMENT, HostBytes

IN_MEMORY_BYTES = 16 << 20


class Shelf:
    """A copy is known by its offset. Memory that has not changed is not stored again."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile()  # noqa: SIM115 (it closes with the shelf)
        self._offsets: dict[tuple[int, bytes], int] = {}
        self.size = 0

    def __del__(self) -> None:
        self._file.close()

    def put(self, address: int, data: HostBytes) -> int:
        if (key := (address, hashlib.sha1(data.data).digest())) not in self._offsets:
            offset = self.size + address % ALLOCATION_ALIGNMENT
            end = offset + len(data)
            if end > IN_MEMORY_BYTES:
                self._file.rollover()
            self._file.seek(offset)
            self._file.write(data.data)
            self._offsets[key], self.size = offset, end + -end % ALLOCATION_ALIGNMENT
        return self._offsets[key]

    def open(self) -> HostBytes:
        """All the copies, to be changed freely. Of a file, only what is written takes memory."""
        if self.size > IN_MEMORY_BYTES:
            return np.asarray(np.memmap(self._file, np.uint8, "c"))
        self._file.seek(0)
        return np.frombuffer(bytearray(self._file.read()), np.uint8)
