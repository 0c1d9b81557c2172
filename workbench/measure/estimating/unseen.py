"""Notices tensors that something else has changed: another compiler's kernel, or NumPy."""

import ctypes
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from workbench.core.buffers import Buffer

_HEAD_BYTES, _SAMPLED_BYTES = 4096, 4096


def _digest(storage: torch.UntypedStorage) -> int:
    """Of its start, and of bytes from all over it. An odd step meets each byte of an element."""
    size = storage.nbytes()
    data = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(storage.data_ptr()))
    return zlib.crc32(data[:_HEAD_BYTES].tobytes() + data[:: size // _SAMPLED_BYTES | 1].tobytes())


class ChangeWatch:
    """Known work must `verify` its memory beforehand, and `note` it afterwards."""

    def __init__(self) -> None:
        self.has_seen_others = False
        self._digests = weakref.WeakKeyDictionary[torch.UntypedStorage, int]()

    def storages_of(self, tensors: Iterable[torch.Tensor]) -> list[torch.UntypedStorage]:
        plain = (t for t in tensors if t.is_cpu and t.layout == torch.strided and t.numel())
        return [tensor.untyped_storage() for tensor in plain]

    def _storages_behind(self, buffers: Iterable[Buffer]) -> list[torch.UntypedStorage]:
        addresses = np.sort([buffer.address for buffer in buffers])

        def is_used(storage: torch.UntypedStorage) -> bool:
            start = storage.data_ptr()
            return bool(np.diff(addresses.searchsorted([start, start + storage.nbytes()]))[0])

        return list(filter(is_used, self._digests))

    @contextmanager
    def around_launch(self, buffers: Sequence[Buffer]) -> Iterator[None]:
        self.verify(storages := self._storages_behind(buffers))
        yield
        self.note(storages)

    def note(self, storages: Iterable[torch.UntypedStorage]) -> None:
        for storage in storages:
            self._digests[storage] = _digest(storage)

    def verify(self, storages: Iterable[torch.UntypedStorage] | None = None) -> None:
        """By default, all that still exist."""
        for storage in list(self._digests) if storages is None else storages:
            digest = _digest(storage) if storage.nbytes() else 0
            self.has_seen_others |= self._digests.setdefault(storage, digest) != digest
