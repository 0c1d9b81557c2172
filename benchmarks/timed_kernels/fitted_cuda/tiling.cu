// c = a b. A block computes ROWS by COLUMNS elements, DEPTH terms at a time, and a thread computes
// EACH_Y by EACH_X of them. n is a multiple of the block's tile.

template <int ROWS, int COLUMNS, int DEPTH, int EACH_Y, int EACH_X>
__global__ void __launch_bounds__(ROWS * COLUMNS / (EACH_Y * EACH_X))
matmul(const float* a, const float* b, float* c, int n) {
    constexpr int ACROSS = COLUMNS / EACH_X, THREADS = ROWS / EACH_Y * ACROSS;
    __shared__ float a_tile[ROWS][DEPTH], b_tile[DEPTH][COLUMNS];
    int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;
    int y = threadIdx.x / ACROSS * EACH_Y, x = threadIdx.x % ACROSS * EACH_X;
    float sums[EACH_Y][EACH_X] = {};
    for (int start = 0; start < n; start += DEPTH) {
        for (int at = threadIdx.x; at < ROWS * DEPTH; at += THREADS)
            a_tile[at / DEPTH][at % DEPTH] = a[(top + at / DEPTH) * n + start + at % DEPTH];
        for (int at = threadIdx.x; at < DEPTH * COLUMNS; at += THREADS) {
            int k = at / COLUMNS, column = at % COLUMNS;
            b_tile[k][column] = b[(start + k) * n + left + column];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
#pragma unroll
            for (int i = 0; i < EACH_Y; i++)
#pragma unroll
                for (int j = 0; j < EACH_X; j++) sums[i][j] += a_tile[y + i][k] * b_tile[k][x + j];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < EACH_Y; i++)
#pragma unroll
        for (int j = 0; j < EACH_X; j++) c[(top + y + i) * n + left + x + j] = sums[i][j];
}
