// Fails: race. A row's start wraps round at 65,536, into another block's row.
// block = 256
// grid = rows
// shared = cols * sizeof(float)
__global__ void rotate_rows(float* x, int rows, int cols, int shift) {
    extern __shared__ float saved[];
    unsigned short start = blockIdx.x * cols;
    float* row = x + start;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) saved[c] = row[c];
    __syncthreads();
    for (int c = threadIdx.x; c < cols; c += blockDim.x) {
        row[c] = saved[c >= shift ? c - shift : c - shift + cols];
    }
}
