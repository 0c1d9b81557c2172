// c = a b in halves, summed in float32, all row by row. m, n and k are multiples of the block's
// tile. Launch it with (n / BLOCK_N, m / BLOCK_M) blocks of THREADS, and STAGES tiles of a and b
// as shared memory.
#include "tiles.cuh"

#ifndef BLOCK_M
#define BLOCK_M 128
#define BLOCK_N 128
#define STAGES 2
#endif

constexpr int BLOCK_K = 64, WARP_M = 64, WARP_N = 64;
constexpr int THREADS = 32 * (BLOCK_M / WARP_M) * (BLOCK_N / WARP_N);
constexpr int A_SIZE = BLOCK_M * BLOCK_K, STAGE_SIZE = A_SIZE + BLOCK_K * BLOCK_N;

__global__ void __launch_bounds__(THREADS) half_matmul(
    const half* a, const half* b, half* c, int m, int n, int k) {
    extern __shared__ __align__(128) half stages[];
    unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int warp_row = warp / (BLOCK_N / WARP_N) * WARP_M;
    int warp_col = warp % (BLOCK_N / WARP_N) * WARP_N;
    a += size_t(blockIdx.y) * BLOCK_M * k;
    b += blockIdx.x * BLOCK_N;

    int tiles = k / BLOCK_K;
    auto start_copying = [&](int tile) {
        if (tile < tiles) {
            half* stage = stages + tile % STAGES * STAGE_SIZE;
            copy_tile<BLOCK_M, BLOCK_K, THREADS>(stage, a + tile * BLOCK_K, k);
            copy_tile<BLOCK_K, BLOCK_N, THREADS>(stage + A_SIZE, b + size_t(tile) * BLOCK_K * n, n);
        }
        commit_copies();  // An empty group too, so that every wait counts alike.
    };

    float sums[WARP_M / 16][WARP_N / 8][4] = {};
    for (int tile = 0; tile < STAGES - 1; ++tile) start_copying(tile);
    for (int tile = 0; tile < tiles; ++tile) {
        wait_for_copies<STAGES - 2>();
        // Now everyone's part of this tile has come, and nobody still reads the one before.
        __syncthreads();
        start_copying(tile + STAGES - 1);

        half* a_tile = stages + tile % STAGES * STAGE_SIZE;
        half* b_tile = a_tile + A_SIZE;
        // The row that this lane names to ldmatrix, within a square of 16 by 16.
        int down = lane % 16, across = lane / 16 * 8;
#pragma unroll
        for (int s = 0; s < BLOCK_K; s += 16) {
            unsigned a_parts[WARP_M / 16][4], b_parts[WARP_N / 16][4];
            for (int i = 0; i < WARP_M / 16; ++i) {
                load_matrices(a_parts[i],
                              swizzled<BLOCK_K>(a_tile, warp_row + 16 * i + down, s + across));
            }
            for (int j = 0; j < WARP_N / 16; ++j) {
                load_matrices_turned(
                    b_parts[j], swizzled<BLOCK_N>(b_tile, s + down, warp_col + 16 * j + across));
            }
#pragma unroll
            for (int i = 0; i < WARP_M / 16; ++i) {
                for (int j = 0; j < WARP_N / 16; ++j) {
                    multiply_add(sums[i][2 * j], a_parts[i], b_parts[j][0], b_parts[j][1]);
                    multiply_add(sums[i][2 * j + 1], a_parts[i], b_parts[j][2], b_parts[j][3]);
                }
            }
        }
    }

    c += size_t(blockIdx.y * BLOCK_M + warp_row + lane / 4) * n
         + blockIdx.x * BLOCK_N + warp_col + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < WARP_M / 16; ++i) {
        for (int j = 0; j < WARP_N / 8; ++j) {
            half* to = c + 16 * i * n + 8 * j;
            *reinterpret_cast<unsigned*>(to) = two_halves(sums[i][j][0], sums[i][j][1]);
            *reinterpret_cast<unsigned*>(to + 8 * n) = two_halves(sums[i][j][2], sums[i][j][3]);
        }
    }
}
