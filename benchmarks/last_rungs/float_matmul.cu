// c = a b in float32, all row by row. m, n and k are multiples of the block's tile.
// Launch it with (n / BLOCK_N, m / BLOCK_M) blocks of THREADS.
#ifndef BLOCK_M
#define BLOCK_M 128
#define BLOCK_N 128
#define BLOCK_K 8
#define THREAD_M 8
#define THREAD_N 8
#endif

// A warp's lanes stand in 4 rows of 8. Each has patches of 4 x 4, next to its neighbours'.
constexpr int WARP_M = 4 * THREAD_M, WARP_N = 8 * THREAD_N;
constexpr int THREADS = (BLOCK_M / THREAD_M) * (BLOCK_N / THREAD_N);
// How many float4s of a tile each thread carries from global to shared memory.
constexpr int A_LOADS = BLOCK_M * BLOCK_K / 4 / THREADS, B_LOADS = BLOCK_K * BLOCK_N / 4 / THREADS;
// This holds a thread to 128 registers, unless it has more than 64 sums.
constexpr int BLOCKS_ON_AN_SM = (THREAD_M * THREAD_N > 64 ? 256 : 512) / THREADS;

__device__ float4 load4(const float* from) { return *reinterpret_cast<const float4*>(from); }
__device__ void store4(float* to, float4 value) { *reinterpret_cast<float4*>(to) = value; }

__global__ void __launch_bounds__(THREADS, BLOCKS_ON_AN_SM) float_matmul(
    const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
    int m, int n, int k) {
    // a's tile is stored turned, so that a thread's rows are one wide load. The padding spreads
    // those stores over the banks.
    __shared__ __align__(16) float a_tiles[2][BLOCK_K][BLOCK_M + 4];
    __shared__ __align__(16) float b_tiles[2][BLOCK_K][BLOCK_N];

    // This thread's place in its warp's tile, and the warp's in the block's.
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int row = warp / (BLOCK_N / WARP_N) * WARP_M + lane / 8 * 4;
    int col = warp % (BLOCK_N / WARP_N) * WARP_N + lane % 8 * 4;

    // The first float4 that it carries of each tile, and how many rows down the next one is.
    constexpr int A_STEP = THREADS * 4 / BLOCK_K, B_STEP = THREADS * 4 / BLOCK_N;
    int a_row = threadIdx.x * 4 / BLOCK_K, a_col = threadIdx.x * 4 % BLOCK_K;
    int b_row = threadIdx.x * 4 / BLOCK_N, b_col = threadIdx.x * 4 % BLOCK_N;
    a += size_t(blockIdx.y * BLOCK_M + a_row) * k + a_col;
    b += size_t(b_row) * n + blockIdx.x * BLOCK_N + b_col;

    float4 a_next[A_LOADS], b_next[B_LOADS];
    auto fetch = [&] {
        for (int i = 0; i < A_LOADS; ++i) a_next[i] = load4(a + i * A_STEP * k);
        for (int i = 0; i < B_LOADS; ++i) b_next[i] = load4(b + i * B_STEP * n);
        a += BLOCK_K;
        b += BLOCK_K * n;
    };
    auto stash = [&](int buffer) {
        for (int i = 0; i < A_LOADS; ++i) {
            a_tiles[buffer][a_col + 0][a_row + i * A_STEP] = a_next[i].x;
            a_tiles[buffer][a_col + 1][a_row + i * A_STEP] = a_next[i].y;
            a_tiles[buffer][a_col + 2][a_row + i * A_STEP] = a_next[i].z;
            a_tiles[buffer][a_col + 3][a_row + i * A_STEP] = a_next[i].w;
        }
        for (int i = 0; i < B_LOADS; ++i) {
            store4(&b_tiles[buffer][b_row + i * B_STEP][b_col], b_next[i]);
        }
    };

    float sums[THREAD_M][THREAD_N] = {};
    fetch();
    stash(0);
    for (int left = k - BLOCK_K, buffer = 0; left >= 0; left -= BLOCK_K, buffer ^= 1) {
        // One barrier is enough: this turn reads one buffer and writes the other.
        __syncthreads();
        if (left) fetch();
#pragma unroll
        for (int s = 0; s < BLOCK_K; ++s) {
            alignas(16) float a_values[THREAD_M], b_values[THREAD_N];
            for (int i = 0; i < THREAD_M; i += 4) {
                store4(a_values + i, load4(&a_tiles[buffer][s][row + 4 * i]));
            }
            for (int j = 0; j < THREAD_N; j += 4) {
                store4(b_values + j, load4(&b_tiles[buffer][s][col + 8 * j]));
            }
#pragma unroll
            for (int i = 0; i < THREAD_M; ++i) {
                for (int j = 0; j < THREAD_N; ++j) sums[i][j] += a_values[i] * b_values[j];
            }
        }
        if (left) stash(buffer ^ 1);
    }

    c += size_t(blockIdx.y * BLOCK_M + row) * n + blockIdx.x * BLOCK_N + col;
#pragma unroll
    for (int i = 0; i < THREAD_M; ++i) {
        for (int j = 0; j < THREAD_N; j += 4) {
            float4 patch_row = {sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]};
            store4(c + (i / 4 * 16 + i % 4) * n + 8 * j, patch_row);
        }
    }
}
