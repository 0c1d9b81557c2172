// Fails: results. An unsigned short index wraps round to 0 after 65,535.
__global__ void matrix_add(const float* a, const float* b, float* c, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && col < cols) {
        unsigned short i = row * cols + col;
        c[i] = a[i] + b[i];
    }
}
