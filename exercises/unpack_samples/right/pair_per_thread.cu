// Half of the threads take a whole pair each.
__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    int pair = blockIdx.x * blockDim.x + threadIdx.x;
    if (2 * pair < n) {
        int a = packed[3 * pair], b = packed[3 * pair + 1];
        y[2 * pair] = scale * (a + 256 * (b % 16));
        if (2 * pair + 1 < n) y[2 * pair + 1] = scale * (b / 16 + 16 * packed[3 * pair + 2]);
    }
}
