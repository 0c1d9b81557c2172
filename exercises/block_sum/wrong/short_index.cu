// Fails: out-of-bounds. A short index turns negative after 32,767.
constexpr int THREADS = 256;

__global__ void block_sum(const float* x, float* partial, int n) {
    __shared__ float sums[THREADS];
    int t = threadIdx.x;
    short i = blockIdx.x * THREADS + t;
    sums[t] = i < n ? x[i] : 0.0f;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) sums[t] += sums[t + half];
    }
    if (t == 0) partial[blockIdx.x] = sums[0];
}
