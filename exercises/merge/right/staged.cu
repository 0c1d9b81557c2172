// The block copies its pieces of both arrays to shared memory, and its threads search there.
constexpr int TILE = 1024;

__device__ int taken_from_left(const float* left, int lefts, const float* right, int rights, int k) {
    int taken = k > rights ? k - rights : 0;
    for (int span = min(k, lefts) - taken; span > 0;) {
        int half = span / 2;
        if (right[k - taken - half - 1] < left[taken + half]) {
            span = half;
        } else {
            taken += half + 1;
            span -= half + 1;
        }
    }
    return taken;
}

__global__ void merge(const float* a, const float* b, float* merged, int* source, int m, int n) {
    __shared__ float pieces[TILE];
    __shared__ int cuts[2];
    int t = threadIdx.x, start = blockIdx.x * TILE, size = min(TILE, m + n - start);
    if (t < 2) cuts[t] = taken_from_left(a, m, b, n, start + t * size);
    __syncthreads();
    int a0 = cuts[0], b0 = start - a0, lefts = cuts[1] - a0;
    for (int c = t; c < size; c += blockDim.x) pieces[c] = c < lefts ? a[a0 + c] : b[b0 + c - lefts];
    __syncthreads();
    if (8 * t >= size) return;
    int p = taken_from_left(pieces, lefts, pieces + lefts, size - lefts, 8 * t);
    int q = lefts + 8 * t - p;
    for (int k = 8 * t; k < 8 * t + 8 && k < size; k++) {
        int c = p == lefts || (q < size && pieces[q] < pieces[p]) ? q++ : p++;
        merged[start + k] = pieces[c];
        source[start + k] = c < lefts ? a0 + c : m + b0 + c - lefts;
    }
}
