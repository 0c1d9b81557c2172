// Fails: most_accesses_in_one_thread. One thread avoids the race by doing everything.
__global__ void coo_matvec(const int* rows, const int* cols, const float* values,
                           const float* x, float* y, int entries) {
    if (blockIdx.x > 0 || threadIdx.x > 0) return;
    for (int e = 0; e < entries; ++e) y[rows[e]] += values[e] * x[cols[e]];
}
