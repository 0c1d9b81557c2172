// Fails: most_accesses_in_one_thread. Seven lanes of each group do nothing.
constexpr int GROUP = 8;

__global__ void short_rows(const int* row_start, const int* cols, const float* values,
                           const float* x, float* y, int n) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int row = thread / GROUP;
    int member = thread % GROUP;
    float sum = 0.0f;
    if (row < n && member == 0) {
        int end = row_start[row + 1];
        for (int e = row_start[row]; e < end; ++e) sum += values[e] * x[cols[e]];
    }
    if (row < n && member == 0) y[row] = sum;
}
