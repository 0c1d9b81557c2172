// The seven-point Laplacian of an n by n by n volume, with zeros outside it. A block is 32 by 8
// threads, and n is a multiple of 32.

__device__ float cell(const float* in, int x, int y, int z, int n) {
    bool is_inside = x >= 0 && x < n && y >= 0 && y < n && z >= 0 && z < n;
    return is_inside ? in[(z * n + y) * n + x] : 0.0f;
}

// A thread climbs through PLANES cells, and keeps the last three in registers.
template <int PLANES>
__global__ void laplacian(const float* in, float* out, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    int first = blockIdx.z * PLANES;
    float below = cell(in, x, y, first - 1, n), here = cell(in, x, y, first, n);
    for (int z = first; z < first + PLANES; z++) {
        float above = cell(in, x, y, z + 1, n);
        float around = cell(in, x - 1, y, z, n) + cell(in, x + 1, y, z, n) +
                       cell(in, x, y - 1, z, n) + cell(in, x, y + 1, z, n);
        out[(z * n + y) * n + x] = below + above + around - 6.0f * here;
        below = here, here = above;
    }
}

template <int PLANES>
__global__ void laplacian_shared(const float* in, float* out, int n) {
    __shared__ float plane[10][34];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    int i = threadIdx.y + 1, j = threadIdx.x + 1, first = blockIdx.z * PLANES;
    float below = cell(in, x, y, first - 1, n), here = cell(in, x, y, first, n);
    for (int z = first; z < first + PLANES; z++) {
        float above = cell(in, x, y, z + 1, n);
        plane[i][j] = here;
        if (j == 1) plane[i][0] = cell(in, x - 1, y, z, n);
        if (j == 32) plane[i][33] = cell(in, x + 1, y, z, n);
        if (i == 1) plane[0][j] = cell(in, x, y - 1, z, n);
        if (i == 8) plane[9][j] = cell(in, x, y + 1, z, n);
        __syncthreads();
        float around = plane[i][j - 1] + plane[i][j + 1] + plane[i - 1][j] + plane[i + 1][j];
        out[(z * n + y) * n + x] = below + above + around - 6.0f * here;
        below = here, here = above;
        __syncthreads();
    }
}
