// Fails: atomics. Nothing is combined first.
__global__ void segmented_matvec(const int* rows, const int* cols, const float* values,
                                 const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < entries) atomicAdd(&y[rows[e]], values[e] * x[cols[e]]);
}
