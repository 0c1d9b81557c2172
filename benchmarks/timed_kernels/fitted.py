"""The cases that the timing model may be fitted to."""

import torch
from torch import Tensor

from benchmarks.timed_kernels.cases import (
    Inputs,
    Launcher,
    accumulated,
    by_rows,
    integers,
    job,
    mapped,
    matrix,
    tiled,
    two_half_matrices,
    two_matrices,
    two_vectors,
    vector,
)

MEMORY, ARITHMETIC, SUMS, HISTOGRAMS, MATMULS, GRIDS, ROWS, TILING = (
    f"fitted_cuda/{name}"
    for name in ("memory", "arithmetic", "sums", "histograms", "matmuls", "grids", "rows", "tiling")
)
# The rows and columns of a block's tile, its depth, and the rows and columns of a thread's tile.
TILE_SHAPES = [
    (32, 32, 8, 2, 2),
    (32, 32, 32, 2, 2),
    (32, 32, 8, 4, 4),
    (32, 32, 16, 4, 4),
    (64, 64, 8, 2, 2),
    (64, 64, 32, 2, 2),
    (64, 64, 8, 4, 4),
    (64, 64, 16, 4, 4),
    (64, 64, 32, 4, 4),
    (64, 64, 8, 8, 8),
    (64, 64, 16, 8, 8),
    (64, 64, 16, 8, 1),
    (64, 128, 16, 4, 8),
    (128, 64, 8, 8, 4),
    (128, 64, 16, 8, 4),
    (128, 128, 8, 4, 4),
    (128, 128, 16, 8, 4),
    (128, 128, 8, 8, 8),
    (128, 128, 16, 8, 8),
    (128, 128, 32, 8, 8),
]


def fractions(n: int) -> tuple[Tensor]:
    return (torch.rand(n),)


def terms_and_total(n: int) -> tuple[Tensor, Tensor]:
    return torch.randn(n), torch.zeros(1)


def values_and_bins(bins: int) -> Inputs:
    return lambda n: (integers(bins, n).byte(), torch.zeros(256, dtype=torch.int32))


def indices_and_table(shrink: int) -> Inputs:
    return lambda n: (integers(n // shrink, n), integers(1000, n // shrink))


def starts_and_links(n: int) -> tuple[Tensor, Tensor]:
    return integers(n, 4096), torch.randperm(n, dtype=torch.int32)


def register_tiled(rows: int, columns: int, depth: int, each_y: int, each_x: int) -> Launcher:
    kernel = f"matmul<{rows}, {columns}, {depth}, {each_y}, {each_x}>"
    return tiled(TILING, kernel, rows * columns // (each_y * each_x), (columns, rows))


CASES = [
    *job(
        "add",
        2**24,
        two_vectors,
        {
            **{
                f"block_{block}": mapped(MEMORY, "add", block=block)
                for block in (8, 32, 64, 128, 256, 1024)
            },
            "float4": mapped(MEMORY, "add_float4", each=4),
            "grid_stride": mapped(MEMORY, "add_grid_stride", grid=1024),
            "chunk_of_32": mapped(MEMORY, "add_chunk", 32, each=32),
        },
    ),
    *job(
        "add_in_few_blocks",
        2**22,
        two_vectors,
        {f"grid_{grid}": mapped(MEMORY, "add_grid_stride", grid=grid) for grid in (1, 8, 64, 512)},
    ),
    *job("add_tiny", 1024, two_vectors, {"block_256": mapped(MEMORY, "add")}),
    *job("add_small", 2**20, two_vectors, {"block_256": mapped(MEMORY, "add")}),
    *job(
        "strided_copy",
        2**25,
        vector,
        {f"stride_{stride}": mapped(MEMORY, "strided_copy", stride) for stride in (1, 2, 8, 32)},
    ),
    *job("gather_large_table", 2**25, indices_and_table(1), {"plain": mapped(MEMORY, "gather")}),
    *job("gather_small_table", 2**24, indices_and_table(64), {"plain": mapped(MEMORY, "gather")}),
    *job("pointer_chase", 2**22, starts_and_links, {"plain": mapped(MEMORY, "chase", 500)}),
    *job(
        "transpose",
        4096,
        matrix,
        {
            "strided_writes": tiled(GRIDS, "transpose_strided_writes", (32, 8)),
            "strided_reads": tiled(GRIDS, "transpose_strided_reads", (32, 8)),
            "tiled": tiled(GRIDS, "transpose_tiled<0>", (32, 8), (32, 32)),
            "padded": tiled(GRIDS, "transpose_tiled<1>", (32, 8), (32, 32)),
        },
    ),
    *job(
        "stencil",
        4096,
        matrix,
        {
            "block_32x8": tiled(GRIDS, "stencil", (32, 8)),
            "block_4x64": tiled(GRIDS, "stencil", (4, 64)),
            "block_1x256": tiled(GRIDS, "stencil", (1, 256)),
            "shared": tiled(GRIDS, "stencil_shared", (16, 16)),
        },
    ),
    *job(
        "sum",
        2**23,
        terms_and_total,
        {
            "atomic_each": accumulated(SUMS, "sum_atomic_each"),
            "divergent": accumulated(SUMS, "sum_divergent"),
            "bank_conflicts": accumulated(SUMS, "sum_bank_conflicts"),
            "sequential": accumulated(SUMS, "sum_sequential<1>"),
            "add_on_load": accumulated(SUMS, "sum_sequential<2>", each=2),
            "shuffles": accumulated(SUMS, "sum_shuffles"),
            "grid_stride": accumulated(SUMS, "sum_shuffles", grid=1024),
        },
    ),
    *job(
        "sum_in_one_block",
        2**18,
        terms_and_total,
        {
            "one_thread": accumulated(SUMS, "sum_one_thread", block=1, grid=1),
            "one_warp": accumulated(SUMS, "sum_shuffles", block=32, grid=1),
            "block_1024": accumulated(SUMS, "sum_shuffles", block=1024, grid=1),
        },
    ),
    *(
        case
        for bins in (256, 4)
        for case in job(
            f"histogram_{bins}_bins",
            2**24,
            values_and_bins(bins),
            {
                "global": accumulated(HISTOGRAMS, "histogram_global"),
                "shared": accumulated(HISTOGRAMS, "histogram_shared"),
                "shared_grid_stride": accumulated(HISTOGRAMS, "histogram_shared", grid=1024),
            },
        )
    ),
    *job(
        "matmul",
        1024,
        two_matrices,
        {
            "uncoalesced": tiled(MATMULS, "matmul_naive<false>", (32, 8)),
            "naive": tiled(MATMULS, "matmul_naive<true>", (32, 8)),
            "tiled_16": tiled(MATMULS, "matmul_tiled<16>", (16, 16)),
            "tiled_32": tiled(MATMULS, "matmul_tiled<32>", (32, 32)),
            "bank_conflicts": tiled(MATMULS, "matmul_bank_conflicts", (32, 32)),
            "registers_8x1": tiled(MATMULS, "matmul_column", 512, (64, 64)),
            "registers_4x4": tiled(MATMULS, "matmul_square", (16, 16), (64, 64)),
        },
    ),
    *job(
        "half_matmul",
        2048,
        two_half_matrices,
        {
            "no_tensor_cores": tiled(MATMULS, "half_matmul_naive", (32, 8)),
            "wmma": tiled(MATMULS, "half_matmul_wmma", (128, 4), (64, 64)),
            "wmma_shared": tiled(MATMULS, "half_matmul_wmma_shared", 128, (64, 64)),
        },
    ),
    *job(
        "matvec",
        4096,
        lambda n: (torch.randn(n, n), torch.randn(n)),
        {
            "thread_per_row": by_rows(ROWS, "matvec_thread", 1, reduces=True),
            "warp_per_row": by_rows(ROWS, "matvec_warp", 32, reduces=True),
        },
    ),
    *job(
        "softmax",
        16384,
        lambda n: (torch.randn(n, 1024),),
        {
            "thread_per_row": by_rows(ROWS, "softmax_thread", 1, block=128),
            "warp_per_row": by_rows(ROWS, "softmax_warp", 32),
            "block_per_row": by_rows(ROWS, "softmax_block", 256),
        },
    ),
    *job(
        "decay",
        2**22,
        fractions,
        {
            "floats": mapped(ARITHMETIC, "decay<float, float>", 256),
            "double_literals": mapped(ARITHMETIC, "decay<float, double>", 256),
            "doubles": mapped(ARITHMETIC, "decay<double, double>", 256),
        },
    ),
    *job(
        "damped_waves",
        2**22,
        fractions,
        {
            "intrinsics": mapped(ARITHMETIC, "waves_intrinsics", 32),
            "floats": mapped(ARITHMETIC, "waves<float>", 32),
            "doubles": mapped(ARITHMETIC, "waves<double>", 32),
        },
    ),
    *job(
        "digit_sums",
        2**22,
        lambda n: (integers(2**30, n),),
        {
            "constant_base": mapped(ARITHMETIC, "digit_sums<unsigned, 7>", 7),
            "variable_base": mapped(ARITHMETIC, "digit_sums<unsigned, 0>", 7),
            "variable_base_64_bits": mapped(ARITHMETIC, "digit_sums<unsigned long long, 0>", 7),
        },
    ),
    *job(
        "four_branches",
        2**22,
        fractions,
        {
            "divergent": mapped(ARITHMETIC, "four_branches<false>", 128),
            "uniform": mapped(ARITHMETIC, "four_branches<true>", 128),
        },
    ),
    *job(
        "sort_16",
        2**23,
        vector,
        {
            "local_memory": mapped(ARITHMETIC, "sort_by_insertion", each=16),
            "registers": mapped(ARITHMETIC, "sort_by_network", each=16),
        },
    ),
    *job(
        "register_tiling",
        2048,
        two_matrices,
        {"{}x{}x{}_{}x{}".format(*shape): register_tiled(*shape) for shape in TILE_SHAPES},
    ),
    *job(
        "plain_tiling",
        2048,
        two_matrices,
        {f"tile_{n}": tiled(MATMULS, f"matmul_tiled<{n}>", (n, n)) for n in (8, 16, 32)},
    ),
]
