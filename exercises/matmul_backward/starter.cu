constexpr int TILE = 16;

__global__ void matmul_grad_a(const float* b, const float* grad_c, float* grad_a,
                              int m, int n, int k) {
    // Compute this block's tile of grad_a, which is m by k. The sum runs along n.
}

__global__ void matmul_grad_b(const float* a, const float* grad_c, float* grad_b,
                              int m, int n, int k) {
    // Compute this block's tile of grad_b, which is k by n. The sum runs along m.
}
