// The block fills a clamped 38 by 38 tile, and each thread makes four outputs of one column.
constexpr int SIDE = 32;
constexpr int RADIUS = 3;
constexpr int WINDOW = 2 * RADIUS + 1;
constexpr int PADDED = SIDE + 2 * RADIUS;
constexpr int EACH = 4;

__constant__ float weights[7][7];

__global__ void big_tile(const float* x, float* y, int rows, int cols) {
    __shared__ float tile[PADDED][PADDED];
    int top = blockIdx.y * SIDE;
    int left = blockIdx.x * SIDE;
    for (int r = threadIdx.y; r < PADDED; r += blockDim.y) {
        int row = min(max(top - RADIUS + r, 0), rows - 1);
        for (int c = threadIdx.x; c < PADDED; c += blockDim.x) {
            int col = min(max(left - RADIUS + c, 0), cols - 1);
            tile[r][c] = x[row * cols + col];
        }
    }
    __syncthreads();

    int col = left + threadIdx.x;
    if (col >= cols) return;
    for (int k = 0; k < EACH; ++k) {
        int r = threadIdx.y * EACH + k;
        if (top + r >= rows) break;
        float sum = 0.0f;
        for (int i = 0; i < WINDOW; ++i) {
            for (int j = 0; j < WINDOW; ++j) sum += weights[i][j] * tile[r + i][threadIdx.x + j];
        }
        y[(top + r) * cols + col] = sum;
    }
}
