// Fails: most_accesses_in_one_thread. One thread does the work of its whole block.
__global__ void embed_backward(const int* tokens, const float* grad_y, float* grad_table,
                               float* grad_places, int rows, int length, int width) {
    if (threadIdx.x > 0) return;
    int end = min((blockIdx.x + 1) * blockDim.x, rows * width);
    for (int i = blockIdx.x * blockDim.x; i < end; ++i) {
        int row = i / width;
        int col = i % width;
        float grad = grad_y[i];
        atomicAdd(&grad_table[tokens[row] * width + col], grad);
        atomicAdd(&grad_places[row % length * width + col], grad);
    }
}
