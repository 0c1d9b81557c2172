// Fails: results. It clamps at the chunk's ends, and never reads the halo.
__global__ void smooth_chunk(const float* piece, float* y, int first, int count, int radius, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= count) return;
    int i = first + t;
    int start = max(first - radius, 0);
    float sum = 0.0f;
    for (int k = -radius; k <= radius; ++k) {
        int j = min(max(i + k, first), first + count - 1);
        sum += piece[j - start];
    }
    y[i] = sum / (2 * radius + 1);
}
