// Fails: results. With >=, it still moves on by only one row for each entry.
constexpr int SHARE = 8;

__device__ int row_of(const int* row_start, int n, int e) {
    int low = 0, high = n;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (row_start[middle] <= e) low = middle;
        else high = middle;
    }
    return low;
}

__global__ void matvec_split(const int* row_start, const int* cols, const float* values,
                             const float* x, float* y, int n, int entries) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * SHARE;
    if (first >= entries) return;
    int end = min(first + SHARE, entries);
    int row = row_of(row_start, n, first);
    float sum = 0.0f;
    for (int e = first; e < end; ++e) {
        if (e >= row_start[row + 1]) {
            atomicAdd(&y[row], sum);
            sum = 0.0f;
            ++row;
        }
        sum += values[e] * x[cols[e]];
    }
    atomicAdd(&y[row], sum);
}
