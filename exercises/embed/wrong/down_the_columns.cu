// Fails: global_store_efficiency. Neighbouring threads take different rows.
__global__ void embed(const int* tokens, const float* table, const float* places, float* y,
                      int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows * width) return;
    int row = i % rows;
    int col = i / rows;
    y[row * width + col] = table[tokens[row] * width + col] + places[row % length * width + col];
}
