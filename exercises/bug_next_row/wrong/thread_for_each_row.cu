// Fails: most_accesses_in_one_thread. One thread gets the whole of a hub.
__global__ void matvec_split(const int* row_start, const int* cols, const float* values,
                             const float* x, float* y, int n, int entries) {
    int threads = gridDim.x * blockDim.x;
    for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < n; row += threads) {
        float sum = 0.0f;
        for (int e = row_start[row]; e < row_start[row + 1]; ++e) sum += values[e] * x[cols[e]];
        y[row] = sum;
    }
}
