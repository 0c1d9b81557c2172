"""The cases that the timing model must not be fitted to."""

import torch
from torch import Tensor

import workbench as wb
from benchmarks.timed_kernels.cases import (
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
    vector,
)

STREAMING, COMPUTE, SHARED, ATOMICS, LATENCY, TENSOR_CORES = (
    f"held_out_cuda/{name}"
    for name in ("streaming", "compute", "shared", "atomics", "latency", "tensor_cores")
)
VOLUMES, INFERENCE, SORTING, PIPELINES, TUNING = (
    f"held_out_cuda/{name}" for name in ("volumes", "inference", "sorting", "pipelines", "tuning")
)
# The rows and columns of a block's tile, its depth, and the rows and columns of a thread's tile.
TILE_SHAPES = [
    (16, 16, 16, 1, 1),
    (32, 32, 16, 2, 2),
    (32, 32, 32, 4, 1),
    (32, 32, 32, 4, 4),
    (32, 64, 16, 2, 4),
    (32, 128, 8, 4, 4),
    (64, 32, 16, 4, 2),
    (64, 64, 4, 4, 4),
    (64, 64, 16, 2, 2),
    (64, 64, 16, 4, 4),
    (64, 64, 32, 8, 4),
    (64, 64, 8, 8, 8),
    (64, 128, 8, 8, 8),
    (64, 128, 32, 4, 8),
    (128, 64, 16, 8, 4),
    (128, 128, 16, 4, 4),
    (128, 128, 8, 8, 8),
    (128, 128, 32, 8, 8),
    (128, 128, 16, 16, 8),
    (256, 128, 16, 8, 8),
]


def particles_both_ways(n: int) -> tuple[Tensor, Tensor, Tensor]:
    structs = torch.randn(n, 8)
    return structs, structs.T.contiguous(), torch.zeros(n)


def adam_state(n: int) -> tuple[Tensor, ...]:
    return torch.randn(n), torch.randn(n), torch.rand(n) + 0.1, torch.randn(n)


def sparse_matrix_and_vector(n: int) -> tuple[Tensor, ...]:
    """Rows have 1 to 63 entries, in random columns. Two neighbours have 64 between them."""
    starts = 32 * torch.arange(n + 1, dtype=torch.int32)
    starts[1::2] += integers(63, (n + 1) // 2) - 31
    return torch.randn(n), starts, integers(n, 32 * n), torch.randn(32 * n)


def sparse_matvec(name: str, threads: int) -> Launcher:
    def launch(kernel: wb.Kernel, x: Tensor, *sparse: Tensor) -> Tensor:
        y = torch.empty_like(x)
        kernel[wb.blocks(len(x) * threads, 256), 256](x, *sparse, y, len(x))
        return y

    return Launcher(LATENCY, name, launch)


def quantised_matrix_and_vector(n: int) -> tuple[Tensor, Tensor, Tensor]:
    weights, x = (torch.randint(-127, 128, shape, dtype=torch.int8) for shape in ((n, n), (n,)))
    return weights, x, torch.rand(n)


def quantised_matvec(pack: str) -> Launcher:
    def launch(kernel: wb.Kernel, weights: Tensor, x: Tensor, scales: Tensor) -> Tensor:
        y = torch.empty_like(scales)
        kernel[wb.blocks(len(y) * 32, 128), 128](weights, x, scales, y, len(y))
        return y

    return Launcher(INFERENCE, f"quantised_matvec<{pack}>", launch)


def laplacian(name: str, planes: int) -> Launcher:
    def launch(kernel: wb.Kernel, volume: Tensor) -> Tensor:
        out, n = torch.empty_like(volume), len(volume)
        kernel[wb.blocks((n, n, n), (32, 8, planes)), (32, 8)](volume, out, n)
        return out

    return Launcher(VOLUMES, f"{name}<{planes}>", launch)


def sgemm(rows: int, columns: int, depth: int, each_y: int, each_x: int) -> Launcher:
    kernel = f"sgemm<{rows}, {columns}, {depth}, {each_y}, {each_x}>"
    return tiled(TUNING, kernel, rows * columns // (each_y * each_x), (columns, rows))


CASES = [
    *job(
        "half_axpy",
        2**25,
        lambda n: (torch.randn(n).half(), torch.randn(n).half()),
        {
            "half": mapped(STREAMING, "axpy_half"),
            "half2": mapped(STREAMING, "axpy_pairs<1>", each=2),
            "eight_halves": mapped(STREAMING, "axpy_pairs<4>", each=8),
        },
    ),
    *job(
        "momentum",
        2**22,
        particles_both_ways,
        {
            "array_of_structs": accumulated(STREAMING, "momentum<true>"),
            "struct_of_arrays": accumulated(STREAMING, "momentum<false>"),
        },
    ),
    *job(
        "adam",
        2**23,
        adam_state,
        {
            "floats": accumulated(STREAMING, "adam<float>"),
            "doubles": accumulated(STREAMING, "adam<double>"),
            "64_blocks": accumulated(STREAMING, "adam<float>", grid=64),
        },
    ),
    *job(
        "grayscale",
        3072,
        lambda n: (torch.randint(256, (n, n, 3), dtype=torch.uint8),),
        {
            "along_rows": tiled(STREAMING, "grayscale<true>", (16, 16)),
            "along_columns": tiled(STREAMING, "grayscale<false>", (16, 16)),
        },
    ),
    *job("relu_tiny", 10_000, vector, {"block_128": mapped(STREAMING, "relu", block=128)}),
    *job(
        "layer_norm",
        8192,
        lambda n: (torch.randn(n, 768), torch.randn(768), torch.randn(768)),
        {
            "thread_per_row": by_rows(STREAMING, "layer_norm<1>", 1, block=64),
            "warp_per_row": by_rows(STREAMING, "layer_norm<32>", 32, block=128),
        },
    ),
    *job(
        "n_body",
        16384,
        lambda n: (torch.rand(n, 4),),
        {
            "division": mapped(COMPUTE, "n_body<false>", each=4),
            "rsqrt": mapped(COMPUTE, "n_body<true>", each=4),
            "shared": mapped(COMPUTE, "n_body_shared", block=128, each=4),
        },
    ),
    *job(
        "mandelbrot",
        2048,
        lambda n: (torch.linspace(-2, 1, n), torch.linspace(-1.5, 1.5, n)),
        {
            "floats": tiled(COMPUTE, "mandelbrot<float>", (16, 16)),
            "doubles": tiled(COMPUTE, "mandelbrot<double>", (16, 16)),
            "block_4x4": tiled(COMPUTE, "mandelbrot<float>", (4, 4)),
        },
    ),
    *job(
        "hash",
        2**22,
        lambda n: (integers(2**30, n),),
        {
            "block_256": mapped(COMPUTE, "hash", 64),
            "block_16": mapped(COMPUTE, "hash", 64, block=16),
        },
    ),
    *job(
        "gelu",
        2**24,
        vector,
        {
            "floats": mapped(COMPUTE, "gelu"),
            "doubles_and_pow": mapped(COMPUTE, "gelu_doubles"),
        },
    ),
    *job(
        "scan_512",
        2**24,
        vector,
        {
            "hillis_steele": mapped(SHARED, "scan_hillis_steele", block=512),
            "brent_kung": mapped(SHARED, "scan_brent_kung", each=2),
            "shuffles": mapped(SHARED, "scan_shuffles", block=512),
            "first_thread": mapped(SHARED, "scan_first_thread", block=512),
        },
    ),
    *job(
        "convolution_7x7",
        4096,
        matrix,
        {
            "global": tiled(SHARED, "convolve<false>", (16, 16)),
            "constant": tiled(SHARED, "convolve<true>", (16, 16)),
            "shared_and_constant": tiled(SHARED, "convolve_shared", (32, 16)),
        },
    ),
    *job(
        "dot",
        2**24,
        lambda n: (torch.randn(n), torch.randn(n), torch.zeros(1)),
        {
            "atomic_per_warp": accumulated(ATOMICS, "dot_warps"),
            "shared_atomics": accumulated(ATOMICS, "dot_shared_atomics", each=16),
            "grid_stride": accumulated(ATOMICS, "dot_warps", grid=512),
        },
    ),
    *job(
        "histogram_8192_bins",
        2**24,
        lambda n: (integers(8192, n), torch.zeros(8192, dtype=torch.int32)),
        {
            "global": accumulated(ATOMICS, "count_global"),
            "shared": accumulated(ATOMICS, "count_shared", block=512, each=128),
        },
    ),
    *job(
        "scatter_add",
        2**23,
        lambda n: (torch.randn(n), integers(n // 8, n), torch.zeros(n // 8)),
        {
            "atomic_add": accumulated(ATOMICS, "scatter_add"),
            "compare_and_swap": accumulated(ATOMICS, "scatter_add_by_swapping"),
        },
    ),
    *job(
        "sparse_matvec",
        2**19,
        sparse_matrix_and_vector,
        {
            "thread_per_row": sparse_matvec("sparse_matvec<1>", 1),
            "warp_per_row": sparse_matvec("sparse_matvec<32>", 32),
        },
    ),
    *job(
        "binary_search",
        2**22,
        lambda n: (integers(2**30, n), integers(2**30, n).sort().values),
        {
            "thread_per_key": mapped(LATENCY, "binary_search"),
            "32_blocks": mapped(LATENCY, "binary_search", grid=32),
        },
    ),
    *job(
        "moving_average",
        2**16,
        vector,
        {"one_thread": mapped(LATENCY, "moving_average", block=1, grid=1)},
    ),
    *job(
        "column_sums",
        4096,
        matrix,
        {
            "thread_per_column": by_rows(LATENCY, "column_sums", 1, reduces=True),
            "32_threads_per_column": by_rows(
                LATENCY, "column_sums_shared", 32, block=1024, reduces=True
            ),
        },
    ),
    *job(
        "median_5x5",
        2048,
        matrix,
        {
            "local_memory": tiled(LATENCY, "median_by_selection", (32, 8)),
            "registers": tiled(LATENCY, "median_by_rank", (32, 8)),
        },
    ),
    *job(
        "mma_matmul",
        2048,
        two_half_matrices,
        {
            "one_tile_per_warp": tiled(TENSOR_CORES, "mma_global<1, 1>", 128, (16, 32)),
            "16_tiles_per_warp": tiled(TENSOR_CORES, "mma_global<4, 4>", 128, (64, 128)),
            "shared": tiled(TENSOR_CORES, "mma_shared", 128, (128, 128)),
        },
    ),
    *job(
        "laplacian_3d",
        320,
        lambda n: (torch.randn(n, n, n),),
        {
            "thread_per_cell": laplacian("laplacian", 1),
            "16_planes": laplacian("laplacian", 16),
            "16_planes_shared": laplacian("laplacian_shared", 16),
        },
    ),
    *job(
        "attention_scores",
        4096,
        lambda n: (torch.randn(n, 64), torch.randn(n, 64)),
        {
            "thread_per_score": tiled(INFERENCE, "scores_thread", (16, 16)),
            "warp_per_score": tiled(INFERENCE, "scores_warp", (32, 8)),
            "shared": tiled(INFERENCE, "scores_shared", (32, 8), (32, 32)),
        },
    ),
    *job(
        "quantised_matvec",
        8192,
        quantised_matrix_and_vector,
        {
            "bytes": quantised_matvec("signed char"),
            "dp4a": quantised_matvec("int"),
            "dp4a_16_bytes": quantised_matvec("int4"),
        },
    ),
    *job(
        "bitonic_512",
        2**22,
        vector,
        {
            "global": mapped(SORTING, "bitonic_global", each=2),
            "shared": mapped(SORTING, "bitonic_shared", each=2),
            "shuffles": mapped(SORTING, "bitonic_shuffles", block=512),
        },
    ),
    *job(
        "frame_filter",
        2**24,
        vector,
        {
            "one_buffer": mapped(PIPELINES, "filter_one_buffer", each=256),
            "two_buffers_async": mapped(PIPELINES, "filter_two_buffers", each=256),
        },
    ),
]

TILINGS = job(
    "sgemm_tuning",
    2048,
    two_matrices,
    {"{}x{}x{}_{}x{}".format(*shape): sgemm(*shape) for shape in TILE_SHAPES},
)
