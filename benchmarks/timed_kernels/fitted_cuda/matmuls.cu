// c = a b, for n by n matrices of floats and of halves. n is a multiple of 64.
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

template <bool COALESCED>
__global__ void matmul_naive(const float* a, const float* b, float* c, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int row = COALESCED ? y : x, column = COALESCED ? x : y;
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

template <int TILE>
__global__ void matmul_tiled(const float* a, const float* b, float* c, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// Both tiles are stored transposed, so a warp's elements of b are all in one bank.
__global__ void matmul_bank_conflicts(const float* a, const float* b, float* c, int n) {
    __shared__ float a_tile[32][32], b_tile[32][32];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
    float sum = 0.0f;
    for (int start = 0; start < n; start += 32) {
        a_tile[x][y] = a[row * n + start + x];
        b_tile[x][y] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += a_tile[k][y] * b_tile[x][k];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// Each of 512 threads computes 8 elements of one column.
__global__ void matmul_column(const float* a, const float* b, float* c, int n) {
    __shared__ float a_tile[64][8], b_tile[8][64];
    int t = threadIdx.x, x = t % 64, y = t / 64, top = blockIdx.y * 64, left = blockIdx.x * 64;
    float sums[8] = {};
    for (int start = 0; start < n; start += 8) {
        a_tile[t / 8][t % 8] = a[(top + t / 8) * n + start + t % 8];
        b_tile[y][x] = b[(start + y) * n + left + x];
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 8; i++) sums[i] += a_tile[y * 8 + i][k] * b_tile[k][x];
        __syncthreads();
    }
    for (int i = 0; i < 8; i++) c[(top + y * 8 + i) * n + left + x] = sums[i];
}

// Each of 16 by 16 threads computes 4 by 4 elements, 16 apart.
__global__ void matmul_square(const float* a, const float* b, float* c, int n) {
    __shared__ float a_tile[64][16], b_tile[16][64];
    int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 64, left = blockIdx.x * 64;
    float sums[4][4] = {};
    for (int start = 0; start < n; start += 16) {
        for (int i = 0; i < 64; i += 16) {
            a_tile[y + i][x] = a[(top + y + i) * n + start + x];
            b_tile[y][x + i] = b[(start + y) * n + left + x + i];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += a_tile[y + 16 * i][k] * b_tile[k][x + 16 * j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(top + y + 16 * i) * n + left + x + 16 * j] = sums[i][j];
}

__global__ void half_matmul_naive(const half* a, const half* b, float* c, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += __half2float(a[row * n + k]) * __half2float(b[k * n + column]);
    c[row * n + column] = sum;
}

using FragmentA = wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major>;
using FragmentB = wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major>;
using FragmentC = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;

// Each of 4 by 4 warps computes one fragment, straight from global memory.
__global__ void half_matmul_wmma(const half* a, const half* b, float* c, int n) {
    int top = blockIdx.y * 64 + threadIdx.y * 16, left = blockIdx.x * 64 + threadIdx.x / 32 * 16;
    FragmentA from_a;
    FragmentB from_b;
    FragmentC sums;
    wmma::fill_fragment(sums, 0.0f);
    for (int k = 0; k < n; k += 16) {
        wmma::load_matrix_sync(from_a, a + top * n + k, n);
        wmma::load_matrix_sync(from_b, b + k * n + left, n);
        wmma::mma_sync(sums, from_a, from_b, sums);
    }
    wmma::store_matrix_sync(c + top * n + left, sums, n, wmma::mem_row_major);
}

// Each of 2 by 2 warps computes 2 by 2 fragments, from padded tiles.
__global__ void half_matmul_wmma_shared(const half* a, const half* b, float* c, int n) {
    __shared__ __align__(32) half a_tile[64][72], b_tile[64][72];
    int top = blockIdx.y * 64, left = blockIdx.x * 64;
    int y = threadIdx.x / 64 * 32, x = threadIdx.x / 32 % 2 * 32;
    FragmentC sums[2][2];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) wmma::fill_fragment(sums[i][j], 0.0f);
    for (int start = 0; start < n; start += 64) {
        for (int part = 0; part < 4; part++) {
            int row = part * 16 + threadIdx.x / 8, column = threadIdx.x % 8 * 8;
            *(int4*)&a_tile[row][column] = *(const int4*)&a[(top + row) * n + start + column];
            *(int4*)&b_tile[row][column] = *(const int4*)&b[(start + row) * n + left + column];
        }
        __syncthreads();
        for (int k = 0; k < 64; k += 16) {
            FragmentA from_a[2];
            FragmentB from_b[2];
            for (int i = 0; i < 2; i++) {
                wmma::load_matrix_sync(from_a[i], &a_tile[y + 16 * i][k], 72);
                wmma::load_matrix_sync(from_b[i], &b_tile[k][x + 16 * i], 72);
            }
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++)
                    wmma::mma_sync(sums[i][j], from_a[i], from_b[j], sums[i][j]);
        }
        __syncthreads();
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) {
            float* corner = c + (top + y + 16 * i) * n + left + x + 16 * j;
            wmma::store_matrix_sync(corner, sums[i][j], n, wmma::mem_row_major);
        }
}
