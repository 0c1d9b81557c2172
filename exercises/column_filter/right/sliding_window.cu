// A window of nine slides down the column, and takes in one pixel at each step.
__constant__ float taps[9];

__global__ void column_filter(const float* x, float* y, int rows, int cols) {
    int c = 32 * blockIdx.x + threadIdx.x;
    int first = 32 * blockIdx.y + 8 * threadIdx.y;
    if (c >= cols) return;
    float last_nine[9] = {};
    for (int r = first - 4; r < first + 12 && r - 4 < rows; ++r) {
        for (int k = 0; k < 8; ++k) last_nine[k] = last_nine[k + 1];
        last_nine[8] = r < 0 || r >= rows ? 0.0f : x[(size_t)r * cols + c];
        if (r - 4 < first) continue;
        float total = 0.0f;
        for (int k = 0; k < 9; ++k) total = fmaf(taps[k], last_nine[k], total);
        y[(size_t)(r - 4) * cols + c] = total;
    }
}
