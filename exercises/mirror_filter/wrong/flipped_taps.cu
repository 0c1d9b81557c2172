// Fails: results. The taps run backwards, as in a mathematician's convolution.
__constant__ float taps[33];

__device__ int mirrored(int i, int n) {
    if (i < 0) return -i;
    if (i >= n) return 2 * (n - 1) - i;
    return i;
}

__global__ void mirror_filter(const float* x, float* y, int n, int radius) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0.0f;
    for (int k = 0; k <= 2 * radius; ++k) sum += taps[k] * x[mirrored(i + radius - k, n)];
    y[i] = sum;
}
