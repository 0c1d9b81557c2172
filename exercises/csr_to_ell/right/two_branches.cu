// Entries and padding are stored by different branches of one loop.
__global__ void csr_to_ell(const int* row_start, const int* cols, const float* values,
                           int* ell_cols, float* ell_values, int n, int slots) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) {
        int from = row_start[row], end = row_start[row + 1];
        for (int to = row; to < slots * n; to += n) {
            if (from < end) {
                ell_values[to] = values[from];
                ell_cols[to] = cols[from++];
            } else {
                ell_values[to] = 0;
                ell_cols[to] = 0;
            }
        }
    }
}
