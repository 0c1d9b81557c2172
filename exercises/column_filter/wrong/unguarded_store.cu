// Fails: out-of-bounds. The first output is guarded, and the seven under it are not.
constexpr int R = 4;
constexpr int EACH = 8;

__constant__ float taps[9];

__global__ void column_filter(const float* x, float* y, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * EACH;
    if (top >= rows || col >= cols) return;
    float window[EACH + 2 * R];
#pragma unroll
    for (int r = 0; r < EACH + 2 * R; ++r) {
        int row = top - R + r;
        window[r] = row >= 0 && row < rows ? x[row * cols + col] : 0.0f;
    }
#pragma unroll
    for (int out = 0; out < EACH; ++out) {
        float sum = 0.0f;
        for (int k = 0; k <= 2 * R; ++k) sum += taps[k] * window[out + k];
        y[(top + out) * cols + col] = sum;
    }
}
