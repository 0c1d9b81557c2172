// Each lane loads its own pairs for mma.sync, then finishes its sums and stores them in pairs.
// Adds a product of 16 by 8 and 8 by 8 to the warp's 16 by 8 sums.
__device__ void mma_16x8x8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b0) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(b0));
}

__device__ unsigned pair_at(const half* p) { return *reinterpret_cast<const unsigned*>(p); }

__global__ void mma_bias_relu(const half* x, const half* w, const float* bias, float* y,
                              int m, int n, int k) {
    int group = threadIdx.x / 4, pair = threadIdx.x % 4 * 2;
    int row = blockIdx.y * 16 + group, col = blockIdx.x * 8 + pair;
    const half* upper = x + row * k + pair;
    const half* lower = upper + 8 * k;
    const half* weights = w + (blockIdx.x * 8 + group) * k + pair;
    float sums[4] = {};
    for (int s = 0; s < k; s += 8) {
        mma_16x8x8(sums, pair_at(upper + s), pair_at(lower + s), pair_at(weights + s));
    }
    float left_bias = bias[col], right_bias = bias[col + 1];
    for (int i = 0; i < 2; ++i) {
        float2 result = make_float2(fmaxf(sums[2 * i] + left_bias, 0.0f),
                                    fmaxf(sums[2 * i + 1] + right_bias, 0.0f));
        // Both n and col are even, so the pair is aligned.
        *reinterpret_cast<float2*>(y + (row + 8 * i) * n + col) = result;
    }
}
