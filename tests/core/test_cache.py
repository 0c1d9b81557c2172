import os
import subprocess
import sys

import pytest

import workbench as wb
from workbench.core.cache import BUILD_CACHE, Cache, cached_text
from workbench.frontends.cuda import builds


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE_DIR", str(tmp_path / "cache"))
    wb.clear_cache()


def counts():
    info = wb.cache_info()
    return info.hits, info.disk_hits, info.misses


def test_hits_and_misses_are_counted(square_source):
    wb.compile(square_source)
    wb.compile(square_source)
    assert counts() == (1, 0, 1)
    BUILD_CACHE._reset()
    assert wb.compile(square_source).square.registers > 0
    assert counts() == (1, 1, 0)


def test_the_key_covers_source_headers_options_target_and_compiler(tmp_path, monkeypatch):
    path, header = tmp_path / "k.cu", tmp_path / "h.h"
    header.write_text("#define A 1")
    path.write_text('#include "h.h"\n__global__ void k(int* y) { *y = A; }')
    wb.compile(path)
    header.write_text("#define A 2")
    wb.compile(path)
    path.write_text(path.read_text().replace("= A", "= -A"))
    wb.compile(path)
    module = wb.compile(path, defines={"B": 1})
    builds.Build(module._compiled.unit, 86)
    monkeypatch.setattr("workbench.toolkit.nvrtc.compiler_key", lambda: "another")
    wb.compile(path)
    assert counts() == (0, 0, 6)


def test_a_failure_is_never_stored():
    for _ in range(2):
        with pytest.raises(wb.CompileError):
            wb.compile("__global__ void k() { oops; }")
    assert counts() == (0, 0, 2)
    assert wb.cache_info().disk_bytes == wb.cache_info().memory_bytes == 0


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:99], lambda data: data[:-1] + b"?"]
)
def test_a_corrupt_entry_is_compiled_again(square_source, damage):
    wb.compile(square_source)
    (entry,) = wb.cache_info().folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for expected in ((0, 0, 1), (1, 1, 0)):
        BUILD_CACHE._reset()
        assert wb.compile(square_source).square.registers > 0
        assert counts() == expected


def test_an_unusable_folder_costs_only_speed(square_source, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    wb.compile(square_source)
    wb.compile(square_source)
    assert counts() == (1, 0, 1)


def test_both_levels_are_bounded_and_keep_what_was_last_used():
    cache = Cache(memory_limit=3000, disk_limit=10_000)
    for number in range(40):
        cache.put(f"key{number}", bytes(1000))
        os.utime(cache.folder / f"key{number}", (number, number))
        assert cache.info().memory_bytes <= 3000
        assert cache.info().disk_bytes <= 10_000
    fresh = Cache()
    assert fresh.get("key39") == bytes(1000)
    assert fresh.get("key0") is None


WRITER = """
from workbench.core.cache import Cache, cached_text
for turn in range(400):
    cache, key = Cache(disk_limit=200_000), f"key{turn % 7}"
    value = key.encode() * 10_000
    assert cache.get(key) in (None, value)
    cache.put(key, value)
"""


def test_processes_can_share_the_folder():
    writers = [subprocess.Popen([sys.executable, "-c", WRITER]) for _ in range(3)]
    assert [writer.wait(60) for writer in writers] == [0, 0, 0]
    assert not list(wb.cache_info().folder.glob("*.partial"))


def test_only_long_texts_are_compressed_and_both_come_back_from_disk(monkeypatch):
    texts = {"short": "a" * 1000, "long": "a" * 100_000}
    for key, text in texts.items():
        cached_text(key, lambda text=text: text)
    sizes = {path.name: path.stat().st_size for path in wb.cache_info().folder.iterdir()}
    assert sizes["long"] < 1000 < sizes["short"]
    monkeypatch.setattr("workbench.core.cache.BUILD_CACHE", Cache())
    assert {key: cached_text(key, pytest.fail) for key in texts} == texts
