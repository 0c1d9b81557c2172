// Fails: global_load_bytes. Each of four flat tiles loads a halo of its own.
constexpr int R = 3;
constexpr int SIDE = 32;
constexpr int SPAN = SIDE + 2 * R;

__constant__ float weights[7][7];

__global__ void big_tile(const float* x, float* y, int rows, int cols) {
    __shared__ float tile[8 + 2 * R][SPAN];
    int left = blockIdx.x * SIDE;
    int r = threadIdx.y, c = threadIdx.x;
    for (int part = 0; part < 4; ++part) {
        int top = blockIdx.y * SIDE + 8 * part;
        for (int slot = r * 32 + c; slot < (8 + 2 * R) * SPAN; slot += 256) {
            int row = min(max(top - R + slot / SPAN, 0), rows - 1);
            int col = min(max(left - R + slot % SPAN, 0), cols - 1);
            tile[slot / SPAN][slot % SPAN] = x[row * cols + col];
        }
        __syncthreads();
        float sum = 0.0f;
        for (int i = 0; i <= 2 * R; ++i) {
            for (int j = 0; j <= 2 * R; ++j) sum += weights[i][j] * tile[r + i][c + j];
        }
        if (top + r < rows && left + c < cols) y[(top + r) * cols + left + c] = sum;
        __syncthreads();
    }
}
