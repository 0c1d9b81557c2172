// Each block stages its inputs and a mirrored halo in shared memory, then filters from there.
constexpr int THREADS = 256;
constexpr int MAX_RADIUS = 16;

__constant__ float taps[33];

__global__ void mirror_filter(const float* x, float* y, int n, int radius) {
    __shared__ float tile[THREADS + 2 * MAX_RADIUS];
    int start = blockIdx.x * THREADS;
    int outputs = min(THREADS, n - start);
    // Only cells that an output needs are loaded, so one reflection is enough.
    for (int slot = threadIdx.x; slot < outputs + 2 * radius; slot += THREADS) {
        int source = abs(start - radius + slot);
        if (source >= n) source = 2 * (n - 1) - source;
        tile[slot] = x[source];
    }
    __syncthreads();

    int t = threadIdx.x;
    if (t >= outputs) return;
    float sum = 0.0f;
    for (int k = 0; k <= 2 * radius; ++k) sum += taps[k] * tile[t + k];
    y[start + t] = sum;
}
