// Fails: results. The lowest finite float is a little below -3.4e38.
constexpr int THREADS = 256;

__global__ void block_max(const float* x, float* largest, int n) {
    __shared__ float values[THREADS];
    int t = threadIdx.x;
    int i = blockIdx.x * THREADS + t;
    values[t] = i < n ? x[i] : -3.4e38f;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) values[t] = fmaxf(values[t], values[t + half]);
    }
    if (t == 0) largest[blockIdx.x] = values[0];
}
