// Each warp loads its fragments straight from global memory, reading w as column major.
#include <mma.h>
using namespace nvcuda;

__global__ void wmma_linear(const half* x, const half* w, float* y, int m, int n, int k) {
    int top = blockIdx.y * 16, left = blockIdx.x * 64 + threadIdx.x / 32 * 16;
    if (left >= n) return;  // A whole warp leaves together, so the fragments stay complete.
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> inputs;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> weights;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> total;
    wmma::fill_fragment(total, 0.0f);
    const half* x_rows = x + size_t(top) * k;
    const half* w_rows = w + size_t(left) * k;
    for (int start = 0; start < k; start += 16) {
        wmma::load_matrix_sync(inputs, x_rows + start, k);
        wmma::load_matrix_sync(weights, w_rows + start, k);
        wmma::mma_sync(total, inputs, weights, total);
    }
    wmma::store_matrix_sync(y + size_t(top) * n + left, total, n, wmma::mem_row_major);
}
