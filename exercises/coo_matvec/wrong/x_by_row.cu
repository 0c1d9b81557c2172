// Fails: out-of-bounds. The column picks the element of x, and not the row.
__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < entries) atomicAdd(&y[rows[e]], values[e] * x[rows[e]]);
}
