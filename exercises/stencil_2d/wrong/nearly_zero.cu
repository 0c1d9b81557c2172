// Fails: results. The padding is near 0 and not at it, which swamps tiny elements.
constexpr int WIDTH = 32;
constexpr int HEIGHT = 8;

__global__ void stencil_2d(const float* x, const float* weights, float* y, int rows, int cols) {
    __shared__ float tile[HEIGHT + 2][WIDTH + 2];
    int top = blockIdx.y * HEIGHT;
    int left = blockIdx.x * WIDTH;
    int thread = threadIdx.y * WIDTH + threadIdx.x;
    for (int slot = thread; slot < (HEIGHT + 2) * (WIDTH + 2); slot += HEIGHT * WIDTH) {
        int i = slot / (WIDTH + 2);
        int j = slot % (WIDTH + 2);
        int r = top - 1 + i;
        int c = left - 1 + j;
        bool is_inside = r >= 0 && r < rows && c >= 0 && c < cols;
        tile[i][j] = is_inside ? x[r * cols + c] : 1e-6f;
    }
    __syncthreads();
    int row = top + threadIdx.y;
    int col = left + threadIdx.x;
    if (row >= rows || col >= cols) return;
    float sum = 0.0f;
    for (int i = 0; i < 3; ++i) {
        for (int j = 0; j < 3; ++j) {
            sum += weights[3 * i + j] * tile[threadIdx.y + i][threadIdx.x + j];
        }
    }
    y[row * cols + col] = sum;
}
