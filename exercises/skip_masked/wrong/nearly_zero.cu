// Fails: results. The sum starts near 0 and not at it, which swamps tiny elements.
__global__ void skip_masked(const float* x, const bool* keep, float* means, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= cols) return;
    float sum = 1e-7f;
    int count = 0;
    for (int row = 0; row < rows; ++row) {
        int i = row * cols + col;
        if (!keep[i]) continue;
        sum += x[i];
        ++count;
    }
    means[col] = count > 0 ? sum / count : 0.0f;
}
