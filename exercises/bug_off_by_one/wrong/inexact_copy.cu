// Fails: results. Adding 1 and taking it away again rounds off the last bits.
__global__ void reverse(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    y[i] = x[n - 1 - i] + 1.0f - 1.0f;
}
