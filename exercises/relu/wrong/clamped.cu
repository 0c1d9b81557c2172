// Fails: results. It clamps from above too, and floats go far higher than 1e9.
__global__ void relu(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = fminf(fmaxf(x[i], 0.0f), 1e9f);
}
