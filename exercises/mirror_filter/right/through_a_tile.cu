// The ghost cells are mirrored once, on their way into a tile.
__constant__ float taps[33];

__global__ void mirror_filter(const float* x, float* y, int n, int radius) {
    __shared__ float tile[256 + 32];
    int start = blockIdx.x * 256, t = threadIdx.x, last = n - 1;
    int outputs = min(256, n - start);
    for (int slot = t; slot < outputs + 2 * radius; slot += 256) {
        tile[slot] = x[last - abs(last - abs(start - radius + slot))];
    }
    __syncthreads();
    if (t >= outputs) return;
    float total = 0.0f;
    for (int k = 2 * radius; k >= 0; --k) total = fmaf(taps[k], tile[t + k], total);
    y[start + t] = total;
}
