// Fails: global_load_efficiency. Each lane takes an eighth of the row in one piece.
constexpr int GROUP = 8;

__global__ void short_rows(const int* row_start, const int* cols, const float* values,
                           const float* x, float* y, int n) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int row = thread / GROUP;
    int member = thread % GROUP;
    float sum = 0.0f;
    if (row < n) {
        int end = row_start[row + 1];
        int piece = (end - row_start[row] + GROUP - 1) / GROUP;
        int first = row_start[row] + member * piece;
        for (int e = first; e < min(first + piece, end); ++e) sum += values[e] * x[cols[e]];
    }
    for (int gap = GROUP / 2; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
    if (row < n && member == 0) y[row] = sum;
}
