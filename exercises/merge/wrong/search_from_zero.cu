// Fails: out-of-bounds. The search may ask b for more than it has.
constexpr int ITEMS = 8;

__device__ int co_rank(const float* a, const float* b, int m, int n, int k) {
    int low = 0;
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
    int i = co_rank(a, b, m, n, first);
    int j = first - i;
    for (int k = first; k < min(first + ITEMS, m + n); ++k) {
        bool from_a = j == n || (i < m && a[i] <= b[j]);
        source[k] = from_a ? i : m + j;
        merged[k] = from_a ? a[i++] : b[j++];
    }
}
