
// y = max(x, 0), with one thread for each element.
__global__ void relu(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // Negative elements must be written too: y starts out holding whatever was in its memory.
    if (i < n) y[i] = x[i] < 0.0f ? 0.0f : x[i];
}
