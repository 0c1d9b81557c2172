// Fails: out-of-bounds. Spare threads read past the last entry.
__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&y[rows[e]], values[e] * x[cols[e]]);
}
