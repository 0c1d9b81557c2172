constexpr int R = 4;
constexpr int EACH = 8;

__constant__ float taps[9];

__global__ void column_filter(const float* x, float* y, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * EACH;
    if (top >= rows || col >= cols) return;
    for (int row = top; row < min(top + EACH, rows); ++row) {
        float sum = 0.0f;
        for (int k = 0; k <= 2 * R; ++k) {
            int source = row - R + k;
            if (source >= 0 && source < rows) sum += taps[k] * x[source * cols + col];
        }
        y[row * cols + col] = sum;
    }
}
