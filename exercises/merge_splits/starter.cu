__global__ void merge_splits(const float* parts, const float* log_sums, float* out,
                             int heads, int splits, int width) {
    int head = blockIdx.x, d = threadIdx.x;
    // Weigh each split's part by its share of the head's whole sum of exp(score).
}
