// Fails: out-of-bounds. 3 * i / 2 is not the start of the pair when i is odd.
__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const unsigned char* pair = packed + 3 * i / 2;
    int sample = i % 2 == 0 ? pair[0] | (pair[1] & 15) << 8 : pair[1] >> 4 | pair[2] << 4;
    y[i] = scale * sample;
}
