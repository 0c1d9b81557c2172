constexpr int ITEMS = 8;

// How many of the first k outputs come from a.
__device__ int co_rank(const float* a, const float* b, int m, int n, int k) {
    return 0;
}

__global__ void merge(const float* a, const float* b, float* merged, int* source, int m, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
    if (first >= m + n) return;
    int i = co_rank(a, b, m, n, first);
    // Write up to ITEMS outputs, from `first` on.
}
