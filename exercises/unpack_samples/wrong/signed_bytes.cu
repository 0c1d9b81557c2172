// Fails: results. A signed byte of 128 or more counts as negative.
__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const signed char* pair = (const signed char*)packed + 3 * (i / 2);
    int sample = i % 2 == 0 ? pair[0] | (pair[1] & 15) << 8 : pair[1] >> 4 | pair[2] << 4;
    y[i] = scale * sample;
}
