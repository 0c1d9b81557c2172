__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    // Add entry e's part of the result to y.
}
