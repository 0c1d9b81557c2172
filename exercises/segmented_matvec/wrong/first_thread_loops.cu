// Fails: most_accesses_in_one_thread. A row's first thread adds up all of it.
__global__ void segmented_matvec(const int* rows, const int* cols, const float* values,
                                 const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e >= entries || (e > 0 && rows[e - 1] == rows[e])) return;
    float sum = 0.0f;
    for (int k = e; k < entries && rows[k] == rows[e]; ++k) sum += values[k] * x[cols[k]];
    y[rows[e]] = sum;
}
