// Fails: results. Flipping the sign alone leaves the negative floats reversed.
constexpr unsigned SIGN = 0x80000000;

__global__ void to_keys(const float* x, unsigned* keys, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned bits = __float_as_uint(x[i]);
    keys[i] = bits ^ SIGN;
}

__global__ void from_keys(const unsigned* keys, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned key = keys[i];
    y[i] = __uint_as_float(key ^ SIGN);
}
