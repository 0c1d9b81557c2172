// Keys count up from the middle of their range for positive floats, and down for negative ones.
__global__ void to_keys(const float* x, unsigned* keys, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned size = __float_as_uint(x[i]) % (1u << 31);
        keys[i] = signbit(x[i]) ? 0x7fffffffu - size : 0x80000000u + size;
    }
}

__global__ void from_keys(const unsigned* keys, float* y, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        if (keys[i] >= 0x80000000u) y[i] = __uint_as_float(keys[i] - 0x80000000u);
        else y[i] = -__uint_as_float(0x7fffffffu - keys[i]);
    }
}
