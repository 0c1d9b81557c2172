// Fails: results. An unsigned short index wraps round to 0 after 65,535.
constexpr int THREADS = 256;

__global__ void block_sum(const float* x, float* partial, int n) {
    __shared__ float sums[THREADS];
    int t = threadIdx.x;
    unsigned short i = blockIdx.x * THREADS + t;
    sums[t] = i < n ? x[i] : 0.0f;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) sums[t] += sums[t + half];
    }
    if (t == 0) partial[blockIdx.x] = sums[0];
}
