// The first 16 lanes of a warp take the 16 cells of its row that have this turn's colour.
__global__ void settle_in_place(float* plate, int rows, int cols, int turn) {
    if (threadIdx.x >= 16) return;
    int r = 8 * blockIdx.y + threadIdx.y;
    int c = 32 * blockIdx.x + 2 * threadIdx.x + ((r ^ turn) & 1);
    if (0 < r && r + 1 < rows && 0 < c && c + 1 < cols) {
        float* cell = plate + (size_t)r * cols + c;
        *cell = ((cell[-1] + cell[1]) + (cell[-cols] + cell[cols])) / 4;
    }
}
