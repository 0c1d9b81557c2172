// Fails: results. The shuffles run over the whole warp, and mix eight rows.
// Adds a product of 16 by 8 and 8 by 8 to the warp's 16 by 8 sums.
__device__ void mma_16x8x8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b0) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(b0));
}

__device__ unsigned pair_at(const half* p) { return *reinterpret_cast<const unsigned*>(p); }

__global__ void best_score(const half* queries, const half* keys, float* best, int m, int n) {
    int group = threadIdx.x / 4, pair = threadIdx.x % 4 * 2;
    int row = blockIdx.x * 16 + group;
    unsigned held[8][2];
    for (int s = 0; s < 8; ++s) {
        held[s][0] = pair_at(queries + row * 64 + 8 * s + pair);
        held[s][1] = pair_at(queries + (row + 8) * 64 + 8 * s + pair);
    }
    float upper = -INFINITY, lower = -INFINITY;
    for (int first = 0; first < n; first += 8) {
        float scores[4] = {};
        for (int s = 0; s < 8; ++s) {
            unsigned key = pair_at(keys + (first + group) * 64 + 8 * s + pair);
            mma_16x8x8(scores, held[s][0], held[s][1], key);
        }
        upper = fmaxf(upper, fmaxf(scores[0], scores[1]));
        lower = fmaxf(lower, fmaxf(scores[2], scores[3]));
    }
    for (int gap = 1; gap < 32; gap *= 2) {
        upper = fmaxf(upper, __shfl_xor_sync(0xffffffff, upper, gap));
        lower = fmaxf(lower, __shfl_xor_sync(0xffffffff, lower, gap));
    }
    if (pair == 0) {
        best[row] = upper;
        best[row + 8] = lower;
    }
}
