constexpr int ITEMS = 8;

// How many of the first k outputs come from a.
__device__ int co_rank(const float* a, const float* b, int m, int n, int k) {
    int low = max(0, k - n);
    int high = min(k, m);
    while (low < high) {
        int i = (low + high) / 2;
        // If a[i] goes before the last element that b would give, then i are too few.
        if (a[i] <= b[k - i - 1]) low = i + 1;
        else high = i;
    }
    return low;
}

__global__ void merge(const float* a, const float* b, float* merged, int* source, int m, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
    if (first >= m + n) return;
    int i = co_rank(a, b, m, n, first);
    int j = first - i;
    for (int k = first; k < min(first + ITEMS, m + n); ++k) {
        // A tie goes to a, as it does in the search.
        bool from_a = j == n || (i < m && a[i] <= b[j]);
        source[k] = from_a ? i : m + j;
        merged[k] = from_a ? a[i++] : b[j++];
    }
}
