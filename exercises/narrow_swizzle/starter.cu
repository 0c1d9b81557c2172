// Where a tile keeps the chunk that starts at this row and column: 0, 8, 16 or 24.
__device__ int place(int row, int col) {
    return row * 32 + col;
}

// Adds a product of 16 by 8 and 8 by 8 to the warp's 16 by 8 sums.
__device__ void mma_16x8x8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b0) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(b0));
}

__device__ void load_squares(unsigned (&to)[4], const half* chunk) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(unsigned(__cvta_generic_to_shared(chunk))));
}

__global__ void narrow_swizzle(const half* x, const half* w, float* y, int m, int n, int k) {
    extern __shared__ __align__(128) half tiles[];
    half *x_tile = tiles, *w_tile = tiles + 32 * 32;
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int top = warp / 2 * 16, left = warp % 2 * 16;
    float sums[2][4] = {};
    for (int start = 0; start < k; start += 32) {
        int row = threadIdx.x / 4, col = threadIdx.x % 4 * 8;
        *reinterpret_cast<uint4*>(x_tile + place(row, col)) =
            *reinterpret_cast<const uint4*>(x + (blockIdx.y * 32 + row) * k + start + col);
        *reinterpret_cast<uint4*>(w_tile + place(row, col)) =
            *reinterpret_cast<const uint4*>(w + (blockIdx.x * 32 + row) * k + start + col);
        __syncthreads();
        for (int s = 0; s < 32; s += 16) {
            unsigned xs[4], ws[4];
            load_squares(xs, x_tile + place(top + lane % 16, s + lane / 16 * 8));
            load_squares(ws, w_tile + place(left + lane % 16, s + lane / 16 * 8));
            for (int j = 0; j < 2; ++j) {
                mma_16x8x8(sums[j], xs[0], xs[1], ws[j]);
                mma_16x8x8(sums[j], xs[2], xs[3], ws[j + 2]);
            }
        }
        __syncthreads();
    }
    y += (blockIdx.y * 32 + top + lane / 4) * n + blockIdx.x * 32 + left + lane % 4 * 2;
    for (int j = 0; j < 2; ++j) {
        for (int i = 0; i < 4; ++i) y[i / 2 * 8 * n + 8 * j + i % 2] = sums[j][i];
    }
}
