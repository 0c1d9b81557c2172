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
    // Add up the warp's products along k. Then finish and store this lane's four sums.
}
