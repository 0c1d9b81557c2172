// Finds the log of the whole sum first, so that the weights add up to 1.
__global__ void merge_splits(const float* parts, const float* log_sums, float* out,
                             int heads, int splits, int width) {
    const float* logs = log_sums + blockIdx.x * splits;
    const float* mine = parts + blockIdx.x * splits * width;
    float top = logs[0], mass = 0.0f;
    for (int s = 1; s < splits; s++) top = fmaxf(top, logs[s]);
    for (int s = 0; s < splits; s++) mass += expf(logs[s] - top);
    float whole = top + logf(mass);
    for (int c = threadIdx.x; c < width; c += blockDim.x) {
        float result = 0.0f;
        for (int s = 0; s < splits; s++) result += expf(logs[s] - whole) * mine[s * width + c];
        out[blockIdx.x * width + c] = result;
    }
}
