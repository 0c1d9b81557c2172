// Fails: results. The largest must be one of the elements, and not merely close to one.
constexpr int THREADS = 256;

__global__ void block_max(const float* x, float* largest, int n) {
    __shared__ float values[THREADS];
    int t = threadIdx.x;
    int i = blockIdx.x * THREADS + t;
    values[t] = i < n ? x[i] : -INFINITY;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) values[t] = fmaxf(values[t], values[t + half]);
    }
    if (t == 0) largest[blockIdx.x] = values[0] * 1.000001f;
}
