// Fails: results. The search and the merge agree, but equal keys change places.
constexpr int ITEMS = 4;

__device__ int co_rank(const int* a, const int* b, int m, int n, int k) {
    int low = max(0, k - n);
    int high = min(k, m);
    while (low < high) {
        int i = (low + high) / 2;
        if (b[k - i - 1] <= a[i]) high = i;
        else low = i + 1;
    }
    return low;
}

__global__ void merge_runs(const int* keys, const int* values, int* new_keys, int* new_values,
                           int n, int width) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
    if (first >= n) return;
    int start = first - first % (2 * width);
    int middle = min(start + width, n);
    int end = min(middle + width, n);
    int taken = co_rank(keys + start, keys + middle, middle - start, end - middle, first - start);
    int i = start + taken;
    int j = middle + (first - start - taken);
    for (int k = first; k < min(first + ITEMS, end); ++k) {
        bool from_b = i == middle || (j < end && keys[j] <= keys[i]);
        int from = from_b ? j++ : i++;
        new_keys[k] = keys[from];
        new_values[k] = values[from];
    }
}
