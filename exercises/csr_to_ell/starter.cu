__global__ void csr_to_ell(const int* row_start, const int* cols, const float* values,
                           int* ell_cols, float* ell_values, int n, int slots) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    // Fill every slot of this row, with an entry or with padding.
}
