// Fails: out-of-bounds. A short index turns negative after 32,767.
__global__ void square(const float* x, float* y, int n) {
    short i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        y[i] = x[i] * x[i];
    }
}
