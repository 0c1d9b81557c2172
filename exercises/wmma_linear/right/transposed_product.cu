#include <mma.h>
namespace wm = nvcuda::wmma;

// Computes w times the transpose of x, and stores that column by column.
__global__ void wmma_linear(const half* x, const half* w, float* y, int m, int n, int k) {
    const size_t output = 64 * blockIdx.x + (threadIdx.x >> 5 << 4), sample = 16 * blockIdx.y;
    if (output < n) {
        wm::fragment<wm::accumulator, 16, 16, 16, float> total;
        for (float& value : total.x) value = 0;
        for (int step = k / 16; step-- > 0;) {
            wm::fragment<wm::matrix_a, 16, 16, 16, half, wm::row_major> left;
            wm::fragment<wm::matrix_b, 16, 16, 16, half, wm::col_major> right;
            wm::load_matrix_sync(left, &w[output * k + 16 * step], k);
            wm::load_matrix_sync(right, &x[sample * k + 16 * step], k);
            wm::mma_sync(total, left, right, total);
        }
        wm::store_matrix_sync(&y[sample * n + output], total, n, wm::mem_col_major);
    }
}
