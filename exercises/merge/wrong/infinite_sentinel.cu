// Fails: results. Infinity stands for an array that has run out, and ties with a real one.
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
    int i = co_rank(a, b, m, n, first);
    int j = first - i;
    for (int k = first; k < min(first + ITEMS, m + n); ++k) {
        float left = i < m ? a[i] : INFINITY;
        float right = j < n ? b[j] : INFINITY;
        bool from_a = left <= right;
        source[k] = from_a ? i++ : m + j++;
        merged[k] = from_a ? left : right;
    }
}
