// Fails: results. Where all scores are far below 0, every weight comes to 0.
__global__ void softmax_average(const float* scores, const float* values, float* out,
                                int keys, int queries) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= queries) return;
    float peak = 0.0f, total = 0.0f, sum = 0.0f;
    for (int j = 0; j < keys; ++j) {
        float score = scores[j * queries + i];
        float new_peak = fmaxf(peak, score);
        float shrink = expf(peak - new_peak), weight = expf(score - new_peak);
        total = total * shrink + weight;
        sum = sum * shrink + weight * values[j];
        peak = new_peak;
    }
    out[i] = sum / total;
}
