// Starts from the first key, and keeps the average itself up to date.
__global__ void softmax_average(const float* scores, const float* values, float* out,
                                int keys, int queries) {
    int col = threadIdx.x + 256 * blockIdx.x;
    if (col < queries) {
        float top = scores[col], mass = 1.0f, mean = values[0];
        for (int row = 1; row < keys; row++) {
            float s = scores[row * queries + col];
            if (s > top) {
                mass *= __expf(top - s);
                top = s;
            }
            float w = __expf(s - top);
            mass += w;
            mean += (values[row] - mean) * (w / mass);
        }
        out[col] = mean;
    }
}
