// Only the first half of the grid works, on two entries each.
__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int first = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    for (int k = first; k < min(first + 2, entries); ++k) {
        float product = x[cols[k]] * values[k];
        atomicAdd(y + rows[k], product);
    }
}
