// Fails: out-of-bounds. When n is odd, the last pair has no third byte.
__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const unsigned char* pair = packed + 3 * (i / 2);
    int bits = pair[0] | pair[1] << 8 | pair[2] << 16;
    int sample = bits >> 12 * (i % 2) & 4095;
    y[i] = scale * sample;
}
