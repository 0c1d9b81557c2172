// Fails: results. The sum starts near 0 and not at it, which swamps tiny elements.
// block = 256
// grid = (cols + 255) / 256
__global__ void column_sums(const float* x, float* sums, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= cols) return;
    float sum = 1e-6f;
    for (int row = 0; row < rows; ++row) {
        sum += x[row * cols + col];
    }
    sums[col] = sum;
}
