// Fails: results. Above 2^24, neighbouring ints round to the same float.
__global__ void early_exit(const int* x, int* first, int key, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= cols) return;
    int found = -1;
    for (int row = 0; row < rows; ++row) {
        if ((float)x[row * cols + col] == (float)key) {
            found = row;
            break;
        }
    }
    first[col] = found;
}
