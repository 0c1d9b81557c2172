// Each thread adds the product of one entry to its row with an atomic.
__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e >= entries) return;
    float product = values[e] * x[cols[e]];
    atomicAdd(y + rows[e], product);
}
