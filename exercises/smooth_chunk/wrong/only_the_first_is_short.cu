// Fails: out-of-bounds. A halo that is wider than a chunk is cut short in later chunks too.
__global__ void smooth_chunk(const float* piece, float* y, int first, int count, int radius, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= count) return;
    int i = first + t;
    int start = first == 0 ? 0 : first - radius;
    float sum = 0.0f;
    for (int k = -radius; k <= radius; ++k) {
        int j = min(max(i + k, 0), n - 1);
        sum += piece[j - start];
    }
    y[i] = sum / (2 * radius + 1);
}
