// Fails: results. After an odd number of steps, the result is in the other tile.
constexpr int THREADS = 256;
constexpr int MOST_STEPS = 16;

__global__ void fused_steps(const float* u, float* out, int n, int steps) {
    __shared__ float tiles[2][THREADS + 2 * MOST_STEPS];
    int t = threadIdx.x;
    int start = blockIdx.x * THREADS;
    int length = THREADS + 2 * steps;
    for (int slot = t; slot < length; slot += THREADS) {
        int i = (start - steps + slot) % n;
        tiles[0][slot] = u[i < 0 ? i + n : i];
    }
    __syncthreads();
    for (int step = 1; step <= steps; ++step) {
        const float* now = tiles[(step - 1) % 2];
        float* next = tiles[step % 2];
        for (int slot = step + t; slot < length - step; slot += THREADS) {
            next[slot] = 0.25f * now[slot - 1] + 0.5f * now[slot] + 0.25f * now[slot + 1];
        }
        __syncthreads();
    }
    if (start + t < n) out[start + t] = tiles[0][steps + t];
}
