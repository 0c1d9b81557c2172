// A radix select finds the threshold a byte at a time, with a histogram and a suffix scan of it.
constexpr int THREADS = 256;
constexpr int BINS = 256;

// Keys are in the same order as their floats.
__device__ unsigned to_key(float x) {
    unsigned bits = __float_as_uint(x);
    return bits >> 31 ? ~bits : bits | 0x80000000;
}

__global__ void top_k(const float* x, float* y, int rows, int cols, int k) {
    __shared__ int counts[BINS];
    __shared__ int chosen_digit, chosen_rank;
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;
    int t = threadIdx.x;
    unsigned found = 0;
    unsigned known = 0;
    int rank = k;
    for (int shift = 24; shift >= 0; shift -= 8) {
        counts[t] = 0;
        __syncthreads();
        for (int c = t; c < cols; c += THREADS) {
            unsigned key = to_key(in[c]);
            if ((key & known) == found) atomicAdd(&counts[key >> shift & 255], 1);
        }
        __syncthreads();

        int equal = counts[t];
        int at_least = equal;
        for (int gap = 1; gap < BINS; gap *= 2) {
            if (t + gap < BINS) at_least += counts[t + gap];
            __syncthreads();
            counts[t] = at_least;
            __syncthreads();
        }
        // Exactly one bin spans the wanted rank, so only one thread writes.
        int above = at_least - equal;
        if (above < rank && rank <= at_least) {
            chosen_digit = t;
            chosen_rank = rank - above;
        }
        __syncthreads();
        found |= unsigned(chosen_digit) << shift;
        known |= 255u << shift;
        rank = chosen_rank;
    }
    for (int c = t; c < cols; c += THREADS) {
        float score = in[c];
        out[c] = to_key(score) >= found ? score : -INFINITY;
    }
}
