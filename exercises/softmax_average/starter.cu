__global__ void softmax_average(const float* scores, const float* values, float* out,
                                int keys, int queries) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= queries) return;
    // Key j has the score scores[j * queries + i], and the value values[j].
}
