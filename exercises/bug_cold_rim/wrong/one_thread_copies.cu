// Fails: most_accesses_in_one_thread. The first thread copies the whole rim.
__global__ void settle(const float* now, float* next, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row == 0 && col == 0) {
        int last = (rows - 1) * cols;
        for (int c = 0; c < cols; ++c) {
            next[c] = now[c];
            next[last + c] = now[last + c];
        }
        for (int start = 0; start <= last; start += cols) {
            next[start] = now[start];
            next[start + cols - 1] = now[start + cols - 1];
        }
    }
    if (row == 0 || row >= rows - 1 || col == 0 || col >= cols - 1) return;
    int i = row * cols + col;
    next[i] = 0.25f * (now[i - cols] + now[i + cols] + now[i - 1] + now[i + 1]);
}
