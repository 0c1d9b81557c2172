// Fails: out-of-bounds. Rows and columns are swapped.
__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < entries) atomicAdd(&y[cols[e]], values[e] * x[rows[e]]);
}
