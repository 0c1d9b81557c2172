// It works in the piece's numbering: a halo is short only where the signal ends.
__global__ void smooth_chunk(const float* piece, float* y, int first, int count, int radius, int n) {
    int left = min(radius, first), right = min(radius, n - first - count);
    int last = left + count + right - 1;
    float weight = 1.0f / (2 * radius + 1);
    for (int t = blockIdx.x * blockDim.x + threadIdx.x; t < count; t += gridDim.x * blockDim.x) {
        int centre = left + t;
        float sum = piece[centre];
        for (int k = 1; k <= radius; ++k) sum += piece[max(centre - k, 0)] + piece[min(centre + k, last)];
        y[first + t] = weight * sum;
    }
}
