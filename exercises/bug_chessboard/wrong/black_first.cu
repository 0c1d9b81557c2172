// Fails: results. The two colours are swapped.
__global__ void settle_in_place(float* plate, int rows, int cols, int turn) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row == 0 || row >= rows - 1 || col == 0 || col >= cols - 1) return;
    int i = row * cols + col;
    if ((row + col) % 2 == turn % 2) return;
    plate[i] = 0.25f * (plate[i - cols] + plate[i + cols] + plate[i - 1] + plate[i + 1]);
}
