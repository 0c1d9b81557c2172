// Rim cells are copied to the next plate, because the second buffer starts as zeros.
__global__ void settle(const float* now, float* next, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int i = row * cols + col;
    if (row > 0 && row < rows - 1 && col > 0 && col < cols - 1) {
        next[i] = 0.25f * (now[i - cols] + now[i + cols] + now[i - 1] + now[i + 1]);
    } else {
        next[i] = now[i];
    }
}
