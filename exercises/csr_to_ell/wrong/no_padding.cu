// Fails: results. The slots past a row's end are never written.
__global__ void csr_to_ell(const int* row_start, const int* cols, const float* values,
                           int* ell_cols, float* ell_values, int n, int slots) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    int start = row_start[row];
    int length = row_start[row + 1] - start;
    for (int k = 0; k < length; ++k) {
        ell_cols[k * n + row] = cols[start + k];
        ell_values[k * n + row] = values[start + k];
    }
}
