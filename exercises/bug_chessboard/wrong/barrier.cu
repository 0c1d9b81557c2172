// Fails: race. A barrier parts the reads from the writes, but only within a block.
__global__ void settle_in_place(float* plate, int rows, int cols, int turn) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int i = row * cols + col;
    bool works = row > 0 && row < rows - 1 && col > 0 && col < cols - 1 && i % 2 == turn % 2;
    float sum = works ? plate[i - cols] + plate[i + cols] + plate[i - 1] + plate[i + 1] : 0.0f;
    __syncthreads();
    if (works) plate[i] = 0.25f * sum;
}
