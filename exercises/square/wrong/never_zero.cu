// Fails: results. The small constant swamps the square of a tiny element.
__global__ void square(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        y[i] = x[i] * x[i] + 1e-6f;
    }
}
