constexpr int GROUP = 8;

__global__ void short_rows(const int* row_start, const int* cols, const float* values,
                           const float* x, float* y, int n) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int row = thread / GROUP;
    int member = thread % GROUP;
    float sum = 0.0f;
    // Spare groups stay for the shuffles, since they may share a warp with real ones.
    if (row < n) {
        int end = row_start[row + 1];
        for (int e = row_start[row] + member; e < end; e += GROUP) sum += values[e] * x[cols[e]];
    }
    for (int gap = GROUP / 2; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
    if (row < n && member == 0) y[row] = sum;
}
