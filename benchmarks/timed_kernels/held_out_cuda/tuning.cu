// C = A B for n by n matrices. A block computes BM by BN elements of C, taking BK columns of A and
// BK rows of B at a time through shared memory. A thread keeps TM by TN sums in registers.

template <int BM, int BN, int BK, int TM, int TN>
__global__ void __launch_bounds__(BM / TM * (BN / TN))
    sgemm(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C, int n) {
    constexpr int ACROSS = BN / TN, THREADS = BM / TM * ACROSS;
    static_assert(BM * BK % THREADS == 0 && BK * BN % THREADS == 0, "threads load equal shares");

    // A's tile is transposed, so that a thread's TM values lie side by side. The padding spreads
    // the transposing stores over the banks, and keeps each row aligned for wide loads.
    __shared__ __align__(16) float a_tile[BK][BM + 4];
    __shared__ float b_tile[BK][BN];

    // A thread's columns are ACROSS apart, so that neighbouring threads touch neighbouring words.
    const int tx = threadIdx.x % ACROSS, ty = threadIdx.x / ACROSS;
    const int top = blockIdx.y * BM, left = blockIdx.x * BN;
    float sums[TM][TN] = {};

    for (int start = 0; start < n; start += BK) {
#pragma unroll
        for (int turn = 0; turn < BM * BK / THREADS; turn++) {
            int at = turn * THREADS + threadIdx.x, row = top + at / BK, k = start + at % BK;
            a_tile[at % BK][at / BK] = row < n && k < n ? A[row * n + k] : 0.0f;
        }
#pragma unroll
        for (int turn = 0; turn < BK * BN / THREADS; turn++) {
            int at = turn * THREADS + threadIdx.x, k = start + at / BN, column = left + at % BN;
            b_tile[at / BN][at % BN] = k < n && column < n ? B[k * n + column] : 0.0f;
        }
        __syncthreads();

        // TM + TN loads from shared memory feed TM * TN multiply-adds.
#pragma unroll
        for (int k = 0; k < BK; k++) {
            float a[TM], b[TN];
#pragma unroll
            for (int i = 0; i < TM; i++) a[i] = a_tile[k][ty * TM + i];
#pragma unroll
            for (int j = 0; j < TN; j++) b[j] = b_tile[k][j * ACROSS + tx];
#pragma unroll
            for (int i = 0; i < TM; i++)
#pragma unroll
                for (int j = 0; j < TN; j++) sums[i][j] += a[i] * b[j];
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++) {
            int row = top + ty * TM + i, column = left + j * ACROSS + tx;
            if (row < n && column < n) C[row * n + column] = sums[i][j];
        }
}
