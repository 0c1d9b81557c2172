// Causal attention that never stores the scores. q, k, v and out are [heads, length, 64] halves,
// and length is a multiple of 64. Launch it with (heads, length / 64) blocks of 128 threads.
#include "tiles.cuh"

// A block has TILE queries, 16 for each warp, and meets the keys TILE at a time.
constexpr int WIDTH = 64, TILE = 64, THREADS = 32 * TILE / 16;

// Four neighbouring lanes share each row of a product.
__device__ float row_max(float value) {
    value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, 1));
    return fmaxf(value, __shfl_xor_sync(0xffffffff, value, 2));
}

__device__ float row_sum(float value) {
    value += __shfl_xor_sync(0xffffffff, value, 1);
    return value + __shfl_xor_sync(0xffffffff, value, 2);
}

__global__ void __launch_bounds__(THREADS) causal_attention(
    const half* q, const half* k, const half* v, half* out, int length, float scale) {
    __shared__ __align__(128) half q_tile[TILE * WIDTH];
    __shared__ __align__(128) half k_tiles[2][TILE * WIDTH], v_tiles[2][TILE * WIDTH];
    unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    // The last queries have the most keys, so they start first.
    int last_tile = gridDim.y - 1 - blockIdx.y;
    size_t head = size_t(blockIdx.x) * length * WIDTH, own = head + last_tile * TILE * WIDTH;
    scale *= 1.44269504f;  // exp(x) is exp2(x log2 e), and the hardware has exp2.

    auto start_copying = [&](int tile) {
        copy_tile<TILE, WIDTH, THREADS>(k_tiles[tile % 2], k + head + tile * TILE * WIDTH, WIDTH);
        copy_tile<TILE, WIDTH, THREADS>(v_tiles[tile % 2], v + head + tile * TILE * WIDTH, WIDTH);
        commit_copies();
    };
    copy_tile<TILE, WIDTH, THREADS>(q_tile, q + own, WIDTH);
    start_copying(0);
    wait_for_copies<0>();
    __syncthreads();
    // The queries stay in registers from here on.
    unsigned queries[WIDTH / 16][4];
    for (int s = 0; s < WIDTH / 16; ++s) {
        load_matrices(queries[s],
                      swizzled<WIDTH>(q_tile, 16 * warp + lane % 16, 16 * s + lane / 16 * 8));
    }

    // A lane has parts of two rows, `row` and `row + 8`. Element e of a product is in the e / 2-th.
    int row = 16 * warp + lane / 4, col = lane % 4 * 2;
    float peaks[2] = {-INFINITY, -INFINITY}, totals[2] = {}, sums[WIDTH / 8][4] = {};
    for (int tile = 0; tile <= last_tile; ++tile) {
        if (tile < last_tile) start_copying(tile + 1);

        // The first product: the warp's 16 queries by the tile's keys.
        float scores[TILE / 8][4] = {};
#pragma unroll
        for (int s = 0; s < WIDTH / 16; ++s) {
            for (int j = 0; j < TILE / 16; ++j) {
                unsigned keys[4];
                int key = 16 * j + lane / 16 * 8 + lane % 8;
                load_matrices(keys,
                              swizzled<WIDTH>(k_tiles[tile % 2], key, 16 * s + lane / 8 % 2 * 8));
                multiply_add(scores[2 * j], queries[s], keys[0], keys[1]);
                multiply_add(scores[2 * j + 1], queries[s], keys[2], keys[3]);
            }
        }
        if (tile == last_tile) {  // Only this tile has keys that come after some of the queries.
#pragma unroll
            for (int j = 0; j < TILE / 8; ++j) {
                for (int e = 0; e < 4; ++e) {
                    if (8 * j + col + e % 2 > row + e / 2 * 8) scores[j][e] = -INFINITY;
                }
            }
        }

        // Online softmax: when a row's peak rises, all that it has summed so far shrinks.
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            float peak = -INFINITY;
            for (int j = 0; j < TILE / 8; ++j) {
                peak = fmaxf(peak, fmaxf(scores[j][2 * r], scores[j][2 * r + 1]));
            }
            peak = fmaxf(peaks[r], row_max(peak) * scale);
            float shrink = exp2f(peaks[r] - peak);
            peaks[r] = peak;
            totals[r] *= shrink;
            for (int e = 2 * r; e < 2 * r + 2; ++e) {
                for (int j = 0; j < WIDTH / 8; ++j) sums[j][e] *= shrink;
                for (int j = 0; j < TILE / 8; ++j) {
                    totals[r] += scores[j][e] = exp2f(scores[j][e] * scale - peak);
                }
            }
        }

        // The second product: the scores, which are now weights, by the tile's values.
#pragma unroll
        for (int s = 0; s < TILE / 16; ++s) {
            // Two products' results, side by side, lie in the lanes just as a left operand must.
            float *left = scores[2 * s], *right = scores[2 * s + 1];
            unsigned weights[4] = {two_halves(left[0], left[1]), two_halves(left[2], left[3]),
                                   two_halves(right[0], right[1]), two_halves(right[2], right[3])};
            for (int j = 0; j < WIDTH / 16; ++j) {
                unsigned values[4];
                load_matrices_turned(values, swizzled<WIDTH>(v_tiles[tile % 2], 16 * s + lane % 16,
                                                             16 * j + lane / 16 * 8));
                multiply_add(sums[2 * j], weights, values[0], values[1]);
                multiply_add(sums[2 * j + 1], weights, values[2], values[3]);
            }
        }
        wait_for_copies<0>();
        __syncthreads();
    }

#pragma unroll
    for (int r = 0; r < 2; ++r) {
        float share = 1.0f / row_sum(totals[r]);
        for (int j = 0; j < WIDTH / 8; ++j) {
            half* to = out + own + (row + 8 * r) * WIDTH + 8 * j + col;
            *reinterpret_cast<unsigned*>(to) =
                two_halves(sums[j][2 * r] * share, sums[j][2 * r + 1] * share);
        }
    }
}
