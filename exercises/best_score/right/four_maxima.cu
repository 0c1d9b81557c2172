// Adds a product of 16 by 8 and 8 by 8 to the warp's 16 by 8 sums.
__device__ void mma_16x8x8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b0) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(b0));
}

__global__ void best_score(const half* queries, const half* keys, float* best, int m, int n) {
    const int lane = threadIdx.x, mine = lane / 4 * 32 + lane % 4;
    auto q = reinterpret_cast<const unsigned*>(queries) + blockIdx.x * 512 + mine;
    auto key = reinterpret_cast<const unsigned*>(keys) + mine;
    float most[4];
    for (int tile = 0; tile < n / 8; ++tile, key += 256) {
        float d[4] = {0, 0, 0, 0};
        for (int word = 0; word < 32; word += 4) mma_16x8x8(d, q[word], q[256 + word], key[word]);
        for (int e = 0; e < 4; ++e) most[e] = tile == 0 ? d[e] : max(most[e], d[e]);
    }
    for (int side = 0; side < 2; ++side) {
        float value = max(most[2 * side], most[2 * side + 1]);
        value = max(value, __shfl_down_sync(~0u, value, 2, 4));
        value = max(value, __shfl_down_sync(~0u, value, 1, 4));
        if (lane % 4 == 0) best[16 * blockIdx.x + 8 * side + lane / 4] = value;
    }
}
