// Both tiles keep k along their rows, and each thread takes dot products four floats at a time.
constexpr int TILE = 64, DEPTH = 16;
constexpr int PITCH = DEPTH + 4;  // Eight rows in a run then start in different groups of banks.

__device__ float element(const float* matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
}

__global__ void matmul_transposed(const float* a, const float* w, float* c, int m, int n, int k) {
    __shared__ __align__(16) float a_tile[TILE][PITCH], w_tile[TILE][PITCH];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    // A thread's rows and columns are 16 apart, so neighbours read neighbouring rows of a tile.
    int row = threadIdx.x / 16, col = threadIdx.x % 16;
    // The halves of a warp fill rows four apart, which lie in different banks.
    int fill_row = row / 8 * 8 + row % 2 * 4 + row % 8 / 2;
    float sums[4][4] = {};
    for (int start = 0; start < k; start += DEPTH) {
        for (int r = fill_row; r < TILE; r += 16) {
            a_tile[r][col] = element(a, top + r, start + col, m, k);
            w_tile[r][col] = element(w, left + r, start + col, n, k);
        }
        __syncthreads();
        for (int s = 0; s < DEPTH; s += 4) {
            float4 u[4], v[4];
            for (int i = 0; i < 4; ++i) {
                u[i] = *reinterpret_cast<const float4*>(&a_tile[row + 16 * i][s]);
                v[i] = *reinterpret_cast<const float4*>(&w_tile[col + 16 * i][s]);
            }
            for (int i = 0; i < 4; ++i) {
                for (int j = 0; j < 4; ++j) {
                    sums[i][j] += u[i].x * v[j].x + u[i].y * v[j].y;
                    sums[i][j] += u[i].z * v[j].z + u[i].w * v[j].w;
                }
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int y = top + row + 16 * i, x = left + col + 16 * j;
            if (y < m && x < n) c[y * n + x] = sums[i][j];
        }
    }
}
