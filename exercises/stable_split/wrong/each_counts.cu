// Fails: most_accesses_in_one_thread. Every thread counts the whole block.
__global__ void stable_split(const int* keys, int* out, int n, int bit) {
    int start = blockIdx.x * 256, i = start + threadIdx.x;
    if (i >= n) return;
    int side = keys[i] >> bit & 1, place = start;
    for (int j = start; j < min(start + 256, n); ++j) {
        int other = keys[j] >> bit & 1;
        place += other < side || (other == side && j < i);
    }
    out[place] = keys[i];
}
