// Counts in columns, shifts the word along, and loads x a float at a time.
__global__ void quantised_matvec(const int* packed, const float* scales, const float* x, float* y,
                                 int rows, int cols) {
    int r = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    float acc = 0.0f;
    for (int c = threadIdx.x % 32 * 8; r < rows && c < cols; c += 256) {
        unsigned bits = packed[r * (cols / 8) + c / 8];
        float scale = scales[r * (cols / 32) + c / 32];
        for (int n = 0; n < 8; n++, bits >>= 4) acc += (float(bits % 16) - 8.0f) * scale * x[c + n];
    }
    for (int m = 1; m < 32; m *= 2) acc += __shfl_xor_sync(~0u, acc, m);
    if (r < rows && threadIdx.x % 32 == 0) y[r] = acc;
}
