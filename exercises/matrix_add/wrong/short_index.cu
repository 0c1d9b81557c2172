// Fails: out-of-bounds. A short index turns negative after 32,767.
__global__ void matrix_add(const float* a, const float* b, float* c, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && col < cols) {
        short i = row * cols + col;
        c[i] = a[i] + b[i];
    }
}
