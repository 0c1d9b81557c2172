// Fails: pipelined_waits. Every wait is for all the copies, which is safe and slow.
#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda;

__global__ void pipelined_linear(const half* x, const half* w, float* y, int m, int n, int k) {
    __shared__ __align__(32) half x_tiles[3][32][32], w_tiles[3][32][32];
    int row = threadIdx.x / 4, col = threadIdx.x % 4 * 8;
    int top = threadIdx.x / 64 * 16, left = threadIdx.x / 32 % 2 * 16;
    x += (blockIdx.y * 32 + row) * k + col;
    w += (blockIdx.x * 32 + row) * k + col;
    int tiles = k / 32;
    auto start_copying = [&](int tile) {
        if (tile >= tiles) return;
        __pipeline_memcpy_async(&x_tiles[tile % 3][row][col], x + 32 * tile, 16);
        __pipeline_memcpy_async(&w_tiles[tile % 3][row][col], w + 32 * tile, 16);
        __pipeline_commit();
    };

    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> x_part;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> w_part;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    wmma::fill_fragment(sums, 0.0f);
    start_copying(0);
    start_copying(1);
    for (int tile = 0; tile < tiles; ++tile) {
        __pipeline_wait_prior(0);
        __syncthreads();
        start_copying(tile + 2);
        for (int s = 0; s < 32; s += 16) {
            wmma::load_matrix_sync(x_part, &x_tiles[tile % 3][top][s], 32);
            wmma::load_matrix_sync(w_part, &w_tiles[tile % 3][left][s], 32);
            wmma::mma_sync(sums, x_part, w_part, sums);
        }
    }
    y += (blockIdx.y * 32 + top) * n + blockIdx.x * 32 + left;
    wmma::store_matrix_sync(y, sums, n, wmma::mem_row_major);
}
