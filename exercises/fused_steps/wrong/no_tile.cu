// Fails: global_load_bytes. Each thread loads and steps a whole window of its own.
__global__ void fused_steps(const float* u, float* out, int n, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float window[33];
    for (int k = 0; k <= 2 * steps; ++k) window[k] = u[((i - steps + k) % n + n) % n];
    for (int left = 2 * steps - 1; left > 0; left -= 2) {
        for (int k = 0; k < left; ++k) {
            window[k] = 0.25f * window[k] + 0.5f * window[k + 1] + 0.25f * window[k + 2];
        }
    }
    out[i] = window[0];
}
