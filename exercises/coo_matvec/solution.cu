__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    // Other entries of this row belong to other threads, which add to the same place.
    if (e < entries) atomicAdd(&y[rows[e]], values[e] * x[cols[e]]);
}
