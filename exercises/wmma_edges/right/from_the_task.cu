// Tiles are padded with zeros in shared memory, and the float sums go out through it too.
#include <mma.h>
using namespace nvcuda;

constexpr int TILE = 32;
constexpr int PITCH = TILE + 8;  // The padding spreads the rows over the banks.

__device__ half element(const half* matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? matrix[row * cols + col] : __float2half(0.0f);
}

__global__ void wmma_edges(const half* a, const half* b, half* c, int m, int n, int k) {
    __shared__ __align__(32) half a_tile[TILE][PITCH];
    __shared__ __align__(32) half b_tile[TILE][PITCH];
    __shared__ __align__(32) float c_tile[TILE][PITCH];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = warp / 2 * 16, col = warp % 2 * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a_part;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b_part;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    wmma::fill_fragment(sums, 0.0f);
    for (int start = 0; start < k; start += TILE) {
        for (int r = warp; r < TILE; r += 4) {
            a_tile[r][lane] = element(a, top + r, start + lane, m, k);
            b_tile[r][lane] = element(b, start + r, left + lane, k, n);
        }
        __syncthreads();
        for (int s = 0; s < TILE; s += 16) {
            wmma::load_matrix_sync(a_part, &a_tile[row][s], PITCH);
            wmma::load_matrix_sync(b_part, &b_tile[s][col], PITCH);
            wmma::mma_sync(sums, a_part, b_part, sums);
        }
        __syncthreads();
    }
    wmma::store_matrix_sync(&c_tile[row][col], sums, PITCH, wmma::mem_row_major);
    __syncthreads();
    for (int r = warp; r < TILE; r += 4) {
        int y = top + r, x = left + lane;
        if (y < m && x < n) c[y * n + x] = __float2half(c_tile[r][lane]);
    }
}
