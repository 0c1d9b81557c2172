// Fails: global_store_bytes. It adds up in y itself.
__global__ void smooth_chunk(const float* piece, float* y, int first, int count, int radius, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= count) return;
    int i = first + t;
    int start = max(first - radius, 0);
    y[i] = 0.0f;
    for (int k = -radius; k <= radius; ++k) {
        int j = min(max(i + k, 0), n - 1);
        y[i] += piece[j - start];
    }
    y[i] /= (2 * radius + 1);
}
