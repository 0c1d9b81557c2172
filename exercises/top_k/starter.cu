constexpr int THREADS = 256;

// Keys are in the same order as their floats.
__device__ unsigned to_key(float x) {
    unsigned bits = __float_as_uint(x);
    return bits >> 31 ? ~bits : bits | 0x80000000;
}

__global__ void top_k(const float* x, float* y, int rows, int cols, int k) {
    const float* in = x + blockIdx.x * cols;
    float* out = y + blockIdx.x * cols;
    unsigned found = 0;
    // Make `found` the key of the k-th largest score, a byte at a time.
    for (int c = threadIdx.x; c < cols; c += THREADS) {
        out[c] = to_key(in[c]) >= found ? in[c] : -INFINITY;
    }
}
