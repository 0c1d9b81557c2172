// Fails: tensor_flops. Each thread adds up its own dot products.
__global__ void wmma_linear(const half* x, const half* w, float* y, int m, int n, int k) {
    int col = blockIdx.x * 64 + threadIdx.x % 64;
    for (int r = threadIdx.x / 64; r < 16 && col < n; r += 2) {
        int row = blockIdx.y * 16 + r;
        float sum = 0.0f;
        for (int i = 0; i < k; ++i) sum += float(x[row * k + i]) * float(w[col * k + i]);
        y[row * n + col] = sum;
    }
}
