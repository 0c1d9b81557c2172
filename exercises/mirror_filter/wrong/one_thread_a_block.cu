// Fails: most_accesses_in_one_thread. Thread 0 makes all its block's outputs.
__constant__ float taps[33];

__device__ int mirrored(int i, int n) {
    if (i < 0) return -i;
    if (i >= n) return 2 * (n - 1) - i;
    return i;
}

__global__ void mirror_filter(const float* x, float* y, int n, int radius) {
    if (threadIdx.x != 0) return;
    int start = blockIdx.x * blockDim.x;
    for (int i = start; i < min(start + 256, n); ++i) {
        float sum = 0.0f;
        for (int k = 0; k <= 2 * radius; ++k) sum += taps[k] * x[mirrored(i - radius + k, n)];
        y[i] = sum;
    }
}
