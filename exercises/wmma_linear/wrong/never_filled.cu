// Fails: uninitialized. The accumulator does not start at zero.
#include <mma.h>
using namespace nvcuda;

__global__ void wmma_linear(const half* x, const half* w, float* y, int m, int n, int k) {
    int row = blockIdx.y * 16;
    int col = (blockIdx.x * 4 + threadIdx.x / 32) * 16;
    if (col >= n) return;  // The whole warp leaves together.
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> x_part;
    // A row of w is a column of its transpose.
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> w_part;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    for (int s = 0; s < k; s += 16) {
        wmma::load_matrix_sync(x_part, x + row * k + s, k);
        wmma::load_matrix_sync(w_part, w + col * k + s, k);
        wmma::mma_sync(sums, x_part, w_part, sums);
    }
    wmma::store_matrix_sync(y + row * n + col, sums, n, wmma::mem_row_major);
}
