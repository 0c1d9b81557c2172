// The parts meet in shared memory, and the first 32 threads each finish a row.
__global__ void short_rows(const int* row_start, const int* cols, const float* values,
                           const float* x, float* y, int n) {
    __shared__ float parts[32][9];
    int local = threadIdx.x >> 3, place = threadIdx.x & 7;
    int r = blockIdx.x * 32 + local;
    float part = 0;
    for (int k = place; r < n && row_start[r] + k < row_start[r + 1]; k += 8) {
        part += x[cols[row_start[r] + k]] * values[row_start[r] + k];
    }
    parts[local][place] = part;
    __syncthreads();
    int mine = blockIdx.x * 32 + threadIdx.x;
    if (threadIdx.x >= 32 || mine >= n) return;
    float total = 0;
    for (int k = 0; k < 8; k++) total += parts[threadIdx.x][k];
    y[mine] = total;
}
