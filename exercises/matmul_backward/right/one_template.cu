// Fills the tile at (top, left) of a matrix that is height by breadth once it is transposed.
template <bool TRANSPOSED>
__device__ void fill(float (*tile)[17], const float* from, int top, int left, int height,
                     int breadth) {
    int r = TRANSPOSED ? threadIdx.x : threadIdx.y, c = TRANSPOSED ? threadIdx.y : threadIdx.x;
    int at = TRANSPOSED ? (left + c) * height + top + r : (top + r) * breadth + left + c;
    tile[r][c] = top + r < height && left + c < breadth ? from[at] : 0;
}

template <bool FIRST_TRANSPOSED>
__device__ void product(const float* x, const float* y, float* z, int rows, int cols, int depth) {
    __shared__ float xs[16][17], ys[16][17];
    int top = 16 * blockIdx.y, left = 16 * blockIdx.x;
    float total = 0;
    for (int d = 0; d < depth; d += 16) {
        __syncthreads();
        fill<FIRST_TRANSPOSED>(xs, x, top, d, rows, depth);
        fill<!FIRST_TRANSPOSED>(ys, y, d, left, depth, cols);
        __syncthreads();
        for (int i = 0; i < 16; ++i) total += xs[threadIdx.y][i] * ys[i][threadIdx.x];
    }
    int r = top + threadIdx.y, c = left + threadIdx.x;
    if (r < rows && c < cols) z[r * cols + c] = total;
}

__global__ void matmul_grad_a(const float* b, const float* grad_c, float* grad_a,
                              int m, int n, int k) {
    product<false>(grad_c, b, grad_a, m, k, n);
}

__global__ void matmul_grad_b(const float* a, const float* grad_c, float* grad_b,
                              int m, int n, int k) {
    product<true>(a, grad_c, grad_b, k, n, m);
}
