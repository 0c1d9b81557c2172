// c = a times the transpose of b, by mma.sync, in blocks of 2 by 2 warps. n is a multiple of 128.
#include <cuda_fp16.h>

__device__ unsigned pair_at(const half* at) { return *(const unsigned*)at; }

// Adds 16 terms to each of a warp's DOWN by ACROSS tiles of 16 by 8.
template <int DOWN, int ACROSS>
__device__ void multiply(float (&sums)[DOWN][ACROSS][4], const half* a, const half* b, int pitch) {
    int own = threadIdx.x % 32 / 4 * pitch + threadIdx.x % 4 * 2;
    unsigned from_b[ACROSS][2];
#pragma unroll
    for (int j = 0; j < ACROSS; j++) {
        from_b[j][0] = pair_at(b + 8 * j * pitch + own);
        from_b[j][1] = pair_at(b + 8 * j * pitch + own + 8);
    }
#pragma unroll
    for (int i = 0; i < DOWN; i++) {
        const half *upper = a + 16 * i * pitch + own, *lower = upper + 8 * pitch;
        unsigned from_a[4] = {
            pair_at(upper), pair_at(lower), pair_at(upper + 8), pair_at(lower + 8)};
#pragma unroll
        for (int j = 0; j < ACROSS; j++) {
            float* sum = sums[i][j];
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                : "r"(from_a[0]), "r"(from_a[1]), "r"(from_a[2]), "r"(from_a[3]),
                  "r"(from_b[j][0]), "r"(from_b[j][1]));
        }
    }
}

template <int DOWN, int ACROSS>
__device__ void store(float (&sums)[DOWN][ACROSS][4], float* c, int n) {
    c += threadIdx.x % 32 / 4 * n + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < DOWN; i++)
#pragma unroll
        for (int j = 0; j < ACROSS; j++) {
            *(float2*)&c[16 * i * n + 8 * j] = make_float2(sums[i][j][0], sums[i][j][1]);
            *(float2*)&c[(16 * i + 8) * n + 8 * j] = make_float2(sums[i][j][2], sums[i][j][3]);
        }
}

template <int DOWN, int ACROSS>
__global__ void mma_global(const half* a, const half* b, float* c, int n) {
    int top = (blockIdx.y * 2 + threadIdx.x / 64) * 16 * DOWN;
    int left = (blockIdx.x * 2 + threadIdx.x / 32 % 2) * 8 * ACROSS;
    float sums[DOWN][ACROSS][4] = {};
    for (int k = 0; k < n; k += 16) multiply(sums, a + top * n + k, b + left * n + k, n);
    store(sums, c + top * n + left, n);
}

__global__ void mma_shared(const half* a, const half* b, float* c, int n) {
    __shared__ __align__(16) half a_tile[128][40], b_tile[128][40];
    int top = blockIdx.y * 128, left = blockIdx.x * 128;
    int y = threadIdx.x / 64 * 64, x = threadIdx.x / 32 % 2 * 64;
    float sums[4][8][4] = {};
    for (int start = 0; start < n; start += 32) {
        for (int part = 0; part < 4; part++) {
            int row = part * 32 + threadIdx.x / 4, k = threadIdx.x % 4 * 8;
            *(int4*)&a_tile[row][k] = *(const int4*)&a[(top + row) * n + start + k];
            *(int4*)&b_tile[row][k] = *(const int4*)&b[(left + row) * n + start + k];
        }
        __syncthreads();
        for (int k = 0; k < 32; k += 16) multiply(sums, &a_tile[y][k], &b_tile[x][k], 40);
        __syncthreads();
    }
    store(sums, c + (top + y) * n + left + x, n);
}
