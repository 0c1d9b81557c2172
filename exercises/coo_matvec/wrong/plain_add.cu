// Fails: race. The entries of one row add to its result at once.
__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < entries) y[rows[e]] += values[e] * x[cols[e]];
}
