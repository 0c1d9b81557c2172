// Each thread finds the largest log sum, then averages its column with weights relative to that.
__global__ void merge_splits(const float* parts, const float* log_sums, float* out,
                             int heads, int splits, int width) {
    int head = blockIdx.x, d = threadIdx.x;
    if (d >= width) return;
    const float* logs = log_sums + head * splits;
    float largest = -INFINITY;
    for (int s = 0; s < splits; ++s) largest = fmaxf(largest, logs[s]);

    float total = 0.0f, sum = 0.0f;
    for (int s = 0; s < splits; ++s) {
        float weight = expf(logs[s] - largest);
        total += weight;
        sum += weight * parts[(head * splits + s) * width + d];
    }
    out[head * width + d] = sum / total;
}
