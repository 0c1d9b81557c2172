// Fails: results. The padding is near 0 and not at it, which swamps tiny elements.
constexpr int THREADS = 256;
constexpr int MOST_RADIUS = 32;

__global__ void moving_sum(const float* x, float* y, int n, int radius) {
    __shared__ float tile[THREADS + 2 * MOST_RADIUS];
    int t = threadIdx.x;
    int start = blockIdx.x * THREADS;
    for (int slot = t; slot < THREADS + 2 * radius; slot += THREADS) {
        int i = start - radius + slot;
        tile[slot] = i >= 0 && i < n ? x[i] : 1e-7f;
    }
    __syncthreads();
    if (start + t >= n) return;
    float sum = 0.0f;
    for (int offset = 0; offset <= 2 * radius; ++offset) {
        sum += tile[t + offset];
    }
    y[start + t] = sum;
}
