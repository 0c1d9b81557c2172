// Fails: results. A token is the number of a row, and is used as the offset of one.
__global__ void embed(const int* tokens, const float* table, const float* places, float* y,
                      int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows * width) return;
    int row = i / width;
    int col = i % width;
    y[i] = table[tokens[row] + col] + places[row % length * width + col];
}
