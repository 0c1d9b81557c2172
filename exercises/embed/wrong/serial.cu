// Fails: most_accesses_in_one_thread. One thread does the work of its whole block.
__global__ void embed(const int* tokens, const float* table, const float* places, float* y,
                      int rows, int length, int width) {
    if (threadIdx.x > 0) return;
    int end = min((blockIdx.x + 1) * blockDim.x, rows * width);
    for (int i = blockIdx.x * blockDim.x; i < end; ++i) {
        int row = i / width;
        int col = i % width;
        y[i] = table[tokens[row] * width + col] + places[row % length * width + col];
    }
}
