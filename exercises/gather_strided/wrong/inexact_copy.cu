// Fails: results. Adding 1 and taking it away again rounds off the last bits.
__global__ void gather_strided(const float* storage, float* y, int rows, int cols,
                               int offset, int row_stride, int col_stride) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && col < cols) {
        y[row * cols + col] = storage[offset + row * row_stride + col * col_stride] + 1.0f - 1.0f;
    }
}
