// Fails: results. An element may be nearer to 0 than 0.01.
__device__ float decay(float v, int rounds) {
    for (int r = 0; r < rounds; ++r) v -= 0.01f * v * v * v;
    return v;
}

__device__ float grow(float v, int rounds) {
    for (int r = 0; r < rounds; ++r) v += 0.02f * v * (1.0f - v);
    return v;
}

__global__ void uniform_warps(const float* x, float* y, int n, int rounds) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int warp = thread / 32;
    int lane = thread % 32;
    int i = warp / 2 * 64 + 2 * lane + warp % 2;
    if (i >= n) return;
    if (i % 2 == 0) {
        y[i] = decay(fmaxf(x[i], 0.01f), rounds);
    } else {
        y[i] = grow(x[i], rounds);
    }
}
