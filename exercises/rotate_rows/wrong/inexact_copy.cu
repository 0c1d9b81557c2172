// Fails: results. Its copies differ in their last digits.
// block = 256
// grid = rows
// shared = cols * sizeof(float)
__global__ void rotate_rows(float* x, int rows, int cols, int shift) {
    extern __shared__ float saved[];
    float* row = x + blockIdx.x * cols;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) saved[c] = row[c] + 1e-6f;
    __syncthreads();
    for (int c = threadIdx.x; c < cols; c += blockDim.x) {
        row[c] = saved[c >= shift ? c - shift : c - shift + cols];
    }
}
