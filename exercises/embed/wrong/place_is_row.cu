// Fails: out-of-bounds. The places do not start again with each sequence.
__global__ void embed(const int* tokens, const float* table, const float* places, float* y,
                      int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows * width) return;
    int row = i / width;
    int col = i % width;
    y[i] = table[tokens[row] * width + col] + places[row * width + col];
}
