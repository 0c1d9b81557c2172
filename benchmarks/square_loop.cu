// As square.cu, but with a loop, which makes the guard's build an optimised one.
__global__ void square(const float* x, float* y, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        y[i] = x[i] * x[i] + EDIT;
    }
}
