// Fails: misaligned. Padding a row by one element breaks the rule for a leading dimension.
#include <mma.h>
using namespace nvcuda;

__global__ void wmma_edges(const half* a, const half* b, half* c, int m, int n, int k) {
    __shared__ __align__(32) half a_tile[32][33], b_tile[32][32];
    __shared__ __align__(32) float c_tile[32][32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int top = warp / 2 * 16, left = warp % 2 * 16;
    int first_row = blockIdx.y * 32, col = blockIdx.x * 32 + lane;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a_part;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b_part;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    wmma::fill_fragment(sums, 0.0f);
    for (int start = 0; start < k; start += 32) {
        for (int r = warp; r < 32; r += 4) {
            bool in_a = first_row + r < m && start + lane < k, in_b = start + r < k && col < n;
            a_tile[r][lane] = in_a ? a[(first_row + r) * k + start + lane] : half(0);
            b_tile[r][lane] = in_b ? b[(start + r) * n + col] : half(0);
        }
        __syncthreads();
        for (int s = 0; s < 32; s += 16) {
            wmma::load_matrix_sync(a_part, &a_tile[top][s], 33);
            wmma::load_matrix_sync(b_part, &b_tile[s][left], 32);
            wmma::mma_sync(sums, a_part, b_part, sums);
        }
        __syncthreads();
    }
    // A fragment is stored whole, so it goes where there is room for all of it.
    wmma::store_matrix_sync(&c_tile[top][left], sums, 32, wmma::mem_row_major);
    __syncthreads();
    for (int r = warp; r < 32; r += 4) {
        if (first_row + r < m && col < n) c[(first_row + r) * n + col] = c_tile[r][lane];
    }
}
