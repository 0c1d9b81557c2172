// Fails: results. ELL is stored slot after slot.
__global__ void csr_to_ell(const int* row_start, const int* cols, const float* values,
                           int* ell_cols, float* ell_values, int n, int slots) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    int start = row_start[row];
    int length = row_start[row + 1] - start;
    for (int k = 0; k < slots; ++k) {
        bool is_entry = k < length;
        ell_cols[row * slots + k] = is_entry ? cols[start + k] : 0;
        ell_values[row * slots + k] = is_entry ? values[start + k] : 0.0f;
    }
}
