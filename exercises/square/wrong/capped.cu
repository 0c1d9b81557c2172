// Fails: results. Squares go far higher than 1e9.
__global__ void square(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        y[i] = fminf(x[i] * x[i], 1e9f);
    }
}
