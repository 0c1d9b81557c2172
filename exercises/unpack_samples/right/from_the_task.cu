// Each thread joins the two bytes that hold its sample, and keeps the low or the high 12 bits.
__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const unsigned char* bytes = packed + i + i / 2;
    unsigned both = bytes[0] | (bytes[1] << 8);
    unsigned sample = i % 2 == 0 ? both & 0xfff : both >> 4;
    y[i] = scale * sample;
}
