// Fails: results. Only to_keys is mended, so negative floats do not come back.
constexpr unsigned SIGN = 0x80000000;

__global__ void to_keys(const float* x, unsigned* keys, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned bits = __float_as_uint(x[i]);
    unsigned flips = int(bits) >> 31 | SIGN;
    keys[i] = bits ^ flips;
}

__global__ void from_keys(const unsigned* keys, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned key = keys[i];
    unsigned flips = ~key >> 31 | SIGN;
    y[i] = __uint_as_float(key ^ flips);
}
