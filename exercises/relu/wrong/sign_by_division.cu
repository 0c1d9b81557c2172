// Fails: results. For an element of 0, the sign comes to 0 / 0.
__global__ void relu(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * (1.0f + x[i] / fabsf(x[i])) / 2.0f;
}
