// Fails: results. A sample of 12 bits does not fit in a byte.
__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const unsigned char* pair = packed + 3 * (i / 2);
    unsigned char sample = i % 2 == 0 ? pair[0] | (pair[1] & 15) << 8 : pair[1] >> 4 | pair[2] << 4;
    y[i] = scale * sample;
}
