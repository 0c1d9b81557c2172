// Fails: most_accesses_in_one_thread. Only the first block works.
__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    if (blockIdx.x > 0) return;
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        const unsigned char* pair = packed + 3 * (i / 2);
        int sample = i % 2 == 0 ? pair[0] | (pair[1] & 15) << 8 : pair[1] >> 4 | pair[2] << 4;
        y[i] = scale * sample;
    }
}
