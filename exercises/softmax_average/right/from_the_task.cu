// Each thread keeps a running maximum, and rescales its two sums only when that maximum rises.
__global__ void softmax_average(const float* scores, const float* values, float* out,
                                int keys, int queries) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= queries) return;
    float largest = scores[i], denominator = 1.0f, numerator = values[0];
    for (int j = 1; j < keys; ++j) {
        float score = scores[j * queries + i], value = values[j];
        float ratio = expf(-fabsf(score - largest));
        if (score > largest) {
            denominator = denominator * ratio + 1.0f;
            numerator = numerator * ratio + value;
            largest = score;
        } else {
            denominator += ratio;
            numerator += ratio * value;
        }
    }
    out[i] = numerator / denominator;
}
