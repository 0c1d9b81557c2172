__global__ void rotary(float* x, const float* frequencies, int heads, int length, int width,
                       int first) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // Find this thread's row, its pair in that row, and the row's position.
}
