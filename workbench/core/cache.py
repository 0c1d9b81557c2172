"""A bounded cache of bytes, in memory and on disk, that several processes can share.

An entry is one file, written under another name and renamed, so that a reader sees all of it or
none. It starts with a digest of its key and content; a file that fails the digest is a miss.
A disk that is full or read-only only makes it slower.
"""

import contextlib
import hashlib
import json
import os
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs

from workbench.core.files import write_atomically

FOLDER_VARIABLE = "WORKBENCH_CACHE_DIR"
_FORMAT_FOLDER = "builds-v2"
_DIGEST_BYTES = hashlib.sha256().digest_size
# Trimming costs more than a small compile, so it waits until this share of the limit is written.
_TRIM_SHARE = 1 / 16
# Compressing a shorter text would slow every small compile, to save a few kilobytes.
_LEAST_COMPRESSED_BYTES = 1 << 15


@dataclass(frozen=True, kw_only=True)
class CacheInfo:
    """Counts since this process began or the cache was cleared. `hits` includes `disk_hits`."""

    hits: int
    disk_hits: int
    misses: int
    memory_bytes: int
    disk_bytes: int
    folder: Path


def cache_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Cache:
    def __init__(self, memory_limit: int = 64 << 20, disk_limit: int = 256 << 20) -> None:
        self._memory_limit = memory_limit
        self._disk_limit = disk_limit
        self._lock = threading.Lock()
        self._written_since_trim = disk_limit
        self._reset()

    def _reset(self) -> None:
        self._memory: OrderedDict[str, bytes] = OrderedDict()
        self._memory_bytes = self._hits = self._disk_hits = self._misses = 0

    @property
    def folder(self) -> Path:
        return _folder(os.environ.get(FOLDER_VARIABLE))

    def get(self, key: str, is_counted: bool = True) -> bytes | None:
        with self._lock:
            value = self._memory.get(key)
            if value is None and (value := self._read(key)) is not None:
                self._disk_hits += is_counted
            if value is None:
                self._misses += is_counted
                return None
            self._hits += is_counted
            self._remember(key, value)
            return value

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._remember(key, value)
            with contextlib.suppress(OSError):
                self._write(key, value)

    def info(self) -> CacheInfo:
        return CacheInfo(
            hits=self._hits,
            disk_hits=self._disk_hits,
            misses=self._misses,
            memory_bytes=self._memory_bytes,
            disk_bytes=sum(size for _, size, _ in self._files()),
            folder=self.folder,
        )

    def clear(self) -> None:
        with self._lock:
            self._reset()
            self._trim(0)

    def _remember(self, key: str, value: bytes) -> None:
        self._memory_bytes += len(value) - len(self._memory.pop(key, b""))
        self._memory[key] = value
        while self._memory_bytes > self._memory_limit:
            self._memory_bytes -= len(self._memory.popitem(last=False)[1])

    def _read(self, key: str) -> bytes | None:
        path = self.folder / key
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        value = stored[_DIGEST_BYTES:]
        if stored[:_DIGEST_BYTES] != _digest(key, value):
            return None
        with contextlib.suppress(OSError):
            path.touch()  # Eviction goes by last use.
        return value

    def _write(self, key: str, value: bytes) -> None:
        if not (folder := self.folder).is_dir():
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(folder / key, _digest(key, value) + value)
        self._written_since_trim += _DIGEST_BYTES + len(value)
        if self._written_since_trim > self._disk_limit * _TRIM_SHARE:
            self._trim(int(self._disk_limit * (1 - _TRIM_SHARE)))

    def _trim(self, limit: int) -> None:
        self._written_since_trim = 0
        kept = 0
        for _, size, path in sorted(self._files(), reverse=True):
            kept += size
            if kept > limit:
                with contextlib.suppress(OSError):
                    path.unlink()

    def _files(self) -> list[tuple[int, int, Path]]:
        files = []
        with contextlib.suppress(OSError):
            for path in self.folder.iterdir():
                # Another process may remove the file first.
                with contextlib.suppress(OSError):
                    status = path.stat()
                    files.append((status.st_mtime_ns, status.st_size, path))
        return files


@cache
def _folder(root: str | None) -> Path:
    return Path(root or platformdirs.user_cache_dir("cuda-workbench")) / _FORMAT_FOLDER


def _digest(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest()


BUILD_CACHE = Cache()


def cached_text(key: str, make: Callable[[], str], is_counted: bool = False) -> str:
    """Returns the cached text, or makes and stores it. `is_counted` updates `cache_info()`."""
    if (found := BUILD_CACHE.get(key, is_counted)) is not None:
        return zlib.decompress(found).decode(errors="surrogateescape")
    text = make()
    data = text.encode(errors="surrogateescape")
    BUILD_CACHE.put(key, zlib.compress(data, 0 if len(data) < _LEAST_COMPRESSED_BYTES else 1))
    return text


def cache_info() -> CacheInfo:
    """The compile cache's hits, misses, size and folder."""
    return BUILD_CACHE.info()


def clear_cache() -> None:
    """Empties the compile cache, in memory and on disk, and zeroes its counts."""
    BUILD_CACHE.clear()
