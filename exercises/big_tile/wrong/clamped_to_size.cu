// Fails: out-of-bounds. The last row is rows - 1, and not rows.
constexpr int R = 3;
constexpr int SIDE = 32;
constexpr int SPAN = SIDE + 2 * R;

__constant__ float weights[7][7];

__global__ void big_tile(const float* x, float* y, int rows, int cols) {
    __shared__ float tile[SPAN][SPAN];
    int top = blockIdx.y * SIDE;
    int left = blockIdx.x * SIDE;
    for (int slot = threadIdx.y * 32 + threadIdx.x; slot < SPAN * SPAN; slot += 256) {
        int row = min(max(top - R + slot / SPAN, 0), rows);
        int col = min(max(left - R + slot % SPAN, 0), cols - 1);
        tile[slot / SPAN][slot % SPAN] = x[row * cols + col];
    }
    __syncthreads();
    int c = threadIdx.x;
    for (int r = threadIdx.y; r < SIDE; r += 8) {
        float sum = 0.0f;
        for (int i = 0; i <= 2 * R; ++i) {
            for (int j = 0; j <= 2 * R; ++j) sum += weights[i][j] * tile[r + i][c + j];
        }
        if (top + r < rows && left + c < cols) y[(top + r) * cols + left + c] = sum;
    }
}
