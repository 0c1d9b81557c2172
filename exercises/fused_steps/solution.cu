constexpr int THREADS = 256;
constexpr int MOST_STEPS = 16;

__global__ void fused_steps(const float* u, float* out, int n, int steps) {
    __shared__ float tiles[2][THREADS + 2 * MOST_STEPS];
    int t = threadIdx.x;
    int start = blockIdx.x * THREADS;
    int length = THREADS + 2 * steps;
    for (int slot = t; slot < length; slot += THREADS) {
        // The halo may go round a short ring many times, and % keeps a negative sign.
        int i = (start - steps + slot) % n;
        tiles[0][slot] = u[i < 0 ? i + n : i];
    }
    __syncthreads();
    for (int step = 1; step <= steps; ++step) {
        const float* now = tiles[(step - 1) % 2];
        float* next = tiles[step % 2];
        // Each step has one cell fewer at each end whose neighbours are both known.
        for (int slot = step + t; slot < length - step; slot += THREADS) {
            next[slot] = 0.25f * now[slot - 1] + 0.5f * now[slot] + 0.25f * now[slot + 1];
        }
        __syncthreads();
    }
    if (start + t < n) out[start + t] = tiles[steps % 2][steps + t];
}
