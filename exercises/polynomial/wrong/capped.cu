// Fails: results. Elements go far higher than 1e9.
__global__ void polynomial(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float value = fminf(x[i], 1e9f);
        y[i] = value * value + value + 5.0f;
    }
}
