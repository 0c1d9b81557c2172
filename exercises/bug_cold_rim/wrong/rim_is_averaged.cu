// Fails: results. The rim is updated too, from clamped neighbours.
__global__ void settle(const float* now, float* next, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int i = row * cols + col;
    float up = now[row > 0 ? i - cols : i], down = now[row < rows - 1 ? i + cols : i];
    float left = now[col > 0 ? i - 1 : i], right = now[col < cols - 1 ? i + 1 : i];
    next[i] = 0.25f * (up + down + left + right);
}
