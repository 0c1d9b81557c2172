// Adds a product of 16 by 8 and 8 by 8 to the warp's 16 by 8 sums.
__device__ void mma_16x8x8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b0) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(b0));
}

__global__ void mma_bias_relu(const half* x, const half* w, const float* bias, float* y,
                              int m, int n, int k) {
    const int quad = threadIdx.x >> 2, within = threadIdx.x & 3, words = k / 2;
    const int row = 16 * blockIdx.y + quad, col = 8 * blockIdx.x + 2 * within;
    auto xs = reinterpret_cast<const unsigned*>(x) + row * words;
    auto ws = reinterpret_cast<const unsigned*>(w) + (8 * blockIdx.x + quad) * words;
    float d[4] = {bias[col], bias[col + 1], bias[col], bias[col + 1]};
    for (int step = 0; step < k / 8; ++step) {
        int word = 4 * step + within;
        mma_16x8x8(d, xs[word], xs[8 * words + word], ws[word]);
    }
    for (float& value : d) value = value > 0 ? value : 0;
    *reinterpret_cast<float2*>(&y[row * n + col]) = {d[0], d[1]};
    *reinterpret_cast<float2*>(&y[(row + 8) * n + col]) = {d[2], d[3]};
}
