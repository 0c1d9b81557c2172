// Fails: results. An unsigned short index wraps round to 0 after 65,535.
__global__ void square(const float* x, float* y, int n) {
    unsigned short i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        y[i] = x[i] * x[i];
    }
}
