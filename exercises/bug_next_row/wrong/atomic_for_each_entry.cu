// Fails: atomics. Nothing is added up in a register.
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
    for (int e = first; e < end; ++e) {
        atomicAdd(&y[row_of(row_start, n, e)], values[e] * x[cols[e]]);
    }
}
