
// Fails: most_accesses_in_one_thread. One thread does everything while the others idle.
__global__ void square(const float* x, float* y, int n) {
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        for (int i = 0; i < n; ++i) y[i] = x[i] * x[i];
    }
}
