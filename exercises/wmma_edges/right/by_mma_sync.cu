// Adds a product of 16 by 8 and 8 by 8 to the warp's 16 by 8 sums.
__device__ void mma_16x8x8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b0) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(b0));
}

__device__ unsigned bits(const half* p, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? __half_as_ushort(p[row * cols + col]) : 0;
}

// The layout of mma.sync is known, so each lane guards its own elements.
__global__ void wmma_edges(const half* a, const half* b, half* c, int m, int n, int k) {
    const int g = threadIdx.x % 32 / 4, p = threadIdx.x % 4 * 2;
    const int left = blockIdx.x * 32 + threadIdx.x / 32 * 8;
    for (int row = blockIdx.y * 32 + g, turn = 0; turn < 2; ++turn, row += 16) {
        float d[4] = {0, 0, 0, 0};
        for (int s = 0; s < k; s += 8) {
            int i = s + p;
            mma_16x8x8(d, bits(a, row, i, m, k) | bits(a, row, i + 1, m, k) << 16,
                       bits(a, row + 8, i, m, k) | bits(a, row + 8, i + 1, m, k) << 16,
                       bits(b, i, left + g, k, n) | bits(b, i + 1, left + g, k, n) << 16);
        }
        for (int e = 0; e < 4; ++e) {
            int r = row + (e & 2) * 4, q = left + p + (e & 1);
            if (r < m && q < n) c[r * n + q] = __float2half(d[e]);
        }
    }
}
