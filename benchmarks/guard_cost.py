"""An ordinary call beside the same launch made raw and then waited for, by the host's clock."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

import workbench as wb
from benchmarks.common import FOLDER, Comparison, median_seconds


def raw_and_wait(launch: Any, *arguments: Any) -> None:
    launch.raw(*arguments)
    torch.cuda.synchronize()


def comparisons(quick: bool) -> Iterator[Comparison]:
    module, naive = wb.compile(FOLDER / "textbook.cu"), wb.compile(FOLDER / "matmul.cu").matmul
    x, y, z = torch.randn(3, 2**26, device="cuda")
    full_grid = 8 * torch.cuda.get_device_properties().multi_processor_count
    side, tile = 2048, (16, 16)
    tiles = wb.blocks((side, side), tile)
    for work, launch, arguments, limit in (
        ("vector add, 2^24", module.add[2**16, 256], (x, y, z, 2**24), 1.3),
        ("vector add, 2^26", module.add[2**18, 256], (x, y, z, 2**26), 1.3),
        (
            "grid-stride saxpy, 2^26",
            module.saxpy_with_stride[full_grid, 256],
            (2, x, z, 2**26),
            1.3,
        ),
        ("naive matmul, 2048", naive[tiles, tile], (x, y, z, side), 4),
        ("tiled matmul, 2048", module.tiled_matmul[tiles, tile], (x, y, z, side), 2),
        (
            "tiled matmul, 2048, tiles of 32",
            module.tiled_matmul_32[wb.blocks((side, side), (32, 32)), (32, 32)],
            (x, y, z, side),
            2,
        ),
        (
            "register-tiled matmul, 2048",
            module.register_matmul[wb.blocks((side, side), (128, 128)), tile],
            (x, y, z, side),
            2,
        ),
        (
            "stencil, 8192 x 8192",
            module.stencil[wb.blocks((8192, 8192), tile), tile],
            (x, z, 8192),
            None,
        ),
        ("block sum, 2^26", module.block_sum[2**18, 256], (x, z, 2**26), None),
    ):
        guarded, raw = median_seconds(
            partial(launch, *arguments), partial(raw_and_wait, launch, *arguments), turns=25
        )
        yield Comparison(f"guarded {work}", guarded, "raw", raw, (0, limit) if limit else None)
