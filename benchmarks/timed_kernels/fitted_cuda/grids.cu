// Transposes and five-point stencils of an n by n matrix. n is a multiple of 32.

__global__ void transpose_strided_writes(const float* in, float* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

__global__ void transpose_strided_reads(const float* in, float* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) out[y * n + x] = in[x * n + y];
}

template <int PADDING>
__global__ void transpose_tiled(const float* in, float* out, int n) {
    __shared__ float tile[32][32 + PADDING];
    int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
    for (int j = 0; j < 32; j += 8)
        tile[threadIdx.y + j][x] = in[(top + threadIdx.y + j) * n + left + x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8)
        out[(left + threadIdx.y + j) * n + top + x] = tile[x][threadIdx.y + j];
}

__device__ float cell(const float* in, int y, int x, int n) {
    return x >= 0 && x < n && y >= 0 && y < n ? in[y * n + x] : 0.0f;
}

__global__ void stencil(const float* in, float* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    float across = cell(in, y, x - 1, n) + cell(in, y, x + 1, n);
    float down = cell(in, y - 1, x, n) + cell(in, y + 1, x, n);
    out[y * n + x] = 0.2f * (in[y * n + x] + across + down);
}

__global__ void stencil_shared(const float* in, float* out, int n) {
    __shared__ float tile[18][18];
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    int column = threadIdx.x + 1, row = threadIdx.y + 1;
    tile[row][column] = in[y * n + x];
    if (column == 1) tile[row][0] = cell(in, y, x - 1, n);
    if (column == 16) tile[row][17] = cell(in, y, x + 1, n);
    if (row == 1) tile[0][column] = cell(in, y - 1, x, n);
    if (row == 16) tile[17][column] = cell(in, y + 1, x, n);
    __syncthreads();
    float across = tile[row][column - 1] + tile[row][column + 1];
    float down = tile[row - 1][column] + tile[row + 1][column];
    out[y * n + x] = 0.2f * (tile[row][column] + across + down);
}
