// Each element finds its own place, by counting those of the other run that go before it.
__global__ void merge_runs(const int* keys, const int* values, int* new_keys, int* new_values,
                           int n, int width) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (int e = 4 * thread; e < 4 * thread + 4 && e < n; e++) {
        int run = e / width, key = keys[e];
        int other = min((run ^ 1) * width, n);
        int low = other, high = min(other + width, n);
        while (low < high) {
            int probe = low + (high - low) / 2;
            int rival = keys[probe];
            if (rival < key || (rival == key && probe < e)) low = probe + 1;
            else high = probe;
        }
        int place = (run & ~1) * width + e % width + low - other;
        new_keys[place] = key;
        new_values[place] = values[e];
    }
}
