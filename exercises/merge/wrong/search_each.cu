// Fails: most_accesses_in_one_thread. Every output has a search of its own.
constexpr int ITEMS = 8;

__device__ int co_rank(const float* a, const float* b, int m, int n, int k) {
    int low = max(0, k - n);
    int high = min(k, m);
    while (low < high) {
        int i = (low + high) / 2;
        if (a[i] <= b[k - i - 1]) low = i + 1;
        else high = i;
    }
    return low;
}

__global__ void merge(const float* a, const float* b, float* merged, int* source, int m, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
    if (first >= m + n) return;
    for (int k = first; k < min(first + ITEMS, m + n); ++k) {
        int i = co_rank(a, b, m, n, k);
        int j = k - i;
        bool from_a = j == n || (i < m && a[i] <= b[j]);
        source[k] = from_a ? i : m + j;
        merged[k] = from_a ? a[i] : b[j];
    }
}
