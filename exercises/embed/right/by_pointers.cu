__global__ void embed(const int* tokens, const float* table, const float* places, float* y,
                      int rows, int length, int width) {
    size_t count = (size_t)rows * width;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        int r = i / width, c = i - (size_t)r * width;
        const float* token = table + (size_t)tokens[r] * width;
        const float* place = places + (size_t)(r % length) * width;
        y[i] = token[c];
        y[i] += place[c];
    }
}
