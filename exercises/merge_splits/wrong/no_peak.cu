// Fails: results. The exponentials of large logs overflow.
__global__ void merge_splits(const float* parts, const float* log_sums, float* out,
                             int heads, int splits, int width) {
    int head = blockIdx.x, d = threadIdx.x;
    if (d >= width) return;
    float peak = -INFINITY, total = 0.0f, sum = 0.0f;
    for (int s = head * splits; s < (head + 1) * splits; ++s) {
        float score = log_sums[s];
        if (score == -INFINITY) continue;
        float new_peak = 0.0f;
        float shrink = expf(peak - new_peak), weight = expf(score - new_peak);
        total = total * shrink + weight;
        sum = sum * shrink + weight * parts[s * width + d];
        peak = new_peak;
    }
    out[head * width + d] = sum / total;
}
