// Fails: out-of-bounds. The uses are swapped and the declaration is not.
constexpr int THREADS = 128;
constexpr int BINS = 32;

__global__ void column_histograms(const int* x, int* counts, int rows, int cols) {
    __shared__ int tally[THREADS][BINS];
    int t = threadIdx.x;
    int col = blockIdx.x * THREADS + t;
    if (col >= cols) return;
    for (int bin = 0; bin < BINS; ++bin) tally[bin][t] = 0;
    for (int row = 0; row < rows; ++row) {
        int bin = x[row * cols + col];
        tally[bin][t] += 1;
    }
    for (int bin = 0; bin < BINS; ++bin) counts[bin * cols + col] = tally[bin][t];
}
