// Fails: results. Adding 1 and taking it away again rounds off the last bits.
constexpr int TILE = 32;

__global__ void transpose(const float* x, float* y, int rows, int cols) {
    __shared__ float tile[TILE][TILE + 1];
    int col = blockIdx.x * TILE + threadIdx.x;
    int row = blockIdx.y * TILE + threadIdx.y;
    if (row < rows && col < cols) tile[threadIdx.y][threadIdx.x] = x[row * cols + col];
    __syncthreads();
    int y_col = blockIdx.y * TILE + threadIdx.x;
    int y_row = blockIdx.x * TILE + threadIdx.y;
    if (y_row < cols && y_col < rows) {
        y[y_row * rows + y_col] = tile[threadIdx.x][threadIdx.y] + 1.0f - 1.0f;
    }
}
