// One tile with the widest halo. New values wait in registers until all have read the old ones.
__global__ void fused_steps(const float* u, float* out, int n, int steps) {
    __shared__ float ring[288];
    int t = threadIdx.x, base = 256 * blockIdx.x;
    for (int s = t; s < 288; s += 256) ring[s] = u[(base + s - 16 + 16 * (long long)n) % n];
    auto stepped = [&](int s) { return (ring[s - 1] + 2 * ring[s] + ring[s + 1]) / 4; };
    while (steps-- > 0) {
        __syncthreads();
        float first = stepped(t + 1);
        float second = t < 30 ? stepped(t + 257) : 0.0f;
        __syncthreads();
        ring[t + 1] = first;
        if (t < 30) ring[t + 257] = second;
    }
    __syncthreads();
    if (base + t < n) out[base + t] = ring[t + 16];
}
