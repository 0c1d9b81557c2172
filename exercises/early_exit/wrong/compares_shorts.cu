// Fails: results. Ints that are 65,536 apart have the same low 16 bits.
__global__ void early_exit(const int* x, int* first, int key, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= cols) return;
    int found = -1;
    for (int row = 0; row < rows; ++row) {
        if ((short)x[row * cols + col] == (short)key) {
            found = row;
            break;
        }
    }
    first[col] = found;
}
