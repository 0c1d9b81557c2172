// It searches for each row that it meets, and takes that row's entries in one loop.
__global__ void matvec_split(const int* row_start, const int* cols, const float* values,
                             const float* x, float* y, int n, int entries) {
    int e = 8 * (blockIdx.x * blockDim.x + threadIdx.x), stop = min(e + 8, entries);
    while (e < stop) {
        int r = 0;
        for (int step = 1 << (31 - __clz(n)); step; step >>= 1) {
            if (r + step < n && row_start[r + step] <= e) r += step;
        }
        float total = 0;
        for (int last = min(stop, row_start[r + 1]); e < last; e++) total += values[e] * x[cols[e]];
        atomicAdd(y + r, total);
    }
}
