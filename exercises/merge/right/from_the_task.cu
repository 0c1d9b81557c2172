// Each thread finds its starting point by binary search, then merges eight outputs in order.
constexpr int ITEMS = 8;

// How many of the first k outputs come from a.
__device__ int co_rank(const float* a, const float* b, int m, int n, int k) {
    int fewest = max(0, k - n);
    int most = min(k, m);
    while (fewest < most) {
        int guess = fewest + (most - fewest + 1) / 2;
        // Ties go to a, so its last element may equal the first one left in b.
        if (a[guess - 1] <= b[k - guess]) fewest = guess;
        else most = guess - 1;
    }
    return fewest;
}

__global__ void merge(const float* a, const float* b, float* merged, int* source, int m, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
    if (first >= m + n) return;
    int i = co_rank(a, b, m, n, first);
    int j = first - i;
    for (int k = first; k < min(first + ITEMS, m + n); ++k) {
        if (j >= n || (i < m && a[i] <= b[j])) {
            merged[k] = a[i];
            source[k] = i;
            ++i;
        } else {
            merged[k] = b[j];
            source[k] = m + j;
            ++j;
        }
    }
}
