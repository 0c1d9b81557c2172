// Fails: race. A round clears the counts while the last still reads them.
constexpr int THREADS = 256;

__device__ unsigned to_key(float x) {
    unsigned bits = __float_as_uint(x);
    return bits >> 31 ? ~bits : bits | 0x80000000;
}

__global__ void top_k(const float* x, float* y, int rows, int cols, int k) {
    __shared__ int counts[256];
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;
    int t = threadIdx.x;
    unsigned found = 0;
    unsigned known = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        counts[t] = 0;
        __syncthreads();
        for (int c = t; c < cols; c += THREADS) {
            unsigned key = to_key(in[c]);
            if ((key & known) == found) atomicAdd(&counts[key >> shift & 255], 1);
        }
        __syncthreads();
        unsigned digit = 255;
        while (counts[digit] < k) k -= counts[digit--];
        found |= digit << shift;
        known |= 255u << shift;
    }
    for (int c = t; c < cols; c += THREADS) out[c] = to_key(in[c]) >= found ? in[c] : -INFINITY;
}
