__global__ void settle(const float* now, float* next, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int i = row * cols + col;
    // The buffers swap, so a cell that does not change must still be carried across.
    if (row == 0 || row == rows - 1 || col == 0 || col == cols - 1) {
        next[i] = now[i];
    } else {
        next[i] = 0.25f * (now[i - cols] + now[i + cols] + now[i - 1] + now[i + 1]);
    }
}
