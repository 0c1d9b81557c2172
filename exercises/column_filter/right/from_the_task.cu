// Each pixel is loaded once and added to every one of the thread's eight sums that it touches.
constexpr int R = 4;
constexpr int EACH = 8;

__constant__ float taps[9];

__global__ void column_filter(const float* x, float* y, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * EACH;
    if (top >= rows || col >= cols) return;

    // Unrolling makes every index a constant, which keeps the sums in registers.
    float sums[EACH] = {};
#pragma unroll
    for (int step = 0; step < EACH + 2 * R; ++step) {
        int row = top - R + step;
        float pixel = row >= 0 && row < rows ? x[row * cols + col] : 0.0f;
#pragma unroll
        for (int output = 0; output < EACH; ++output) {
            int k = step - output;
            if (k >= 0 && k <= 2 * R) sums[output] += taps[k] * pixel;
        }
    }
#pragma unroll
    for (int output = 0; output < EACH; ++output) {
        if (top + output < rows) y[(top + output) * cols + col] = sums[output];
    }
}
