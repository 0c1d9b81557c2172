// The column is an array, and the neighbours within a plane come from a shared tile.
__constant__ float weights[3];

__global__ void star_sweep(const float* u, float* out, int depth, int rows, int cols) {
    __shared__ float plane[12][36];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x0 = 32 * blockIdx.x, y0 = 8 * blockIdx.y, z0 = 16 * blockIdx.z;
    auto cell = [=](int z, int y, int x) {
        if (min(z, min(y, x)) < 0 || z >= depth || y >= rows || x >= cols) return 0.0f;
        return u[((size_t)z * rows + y) * cols + x];
    };
    float column[5];
    for (int k = 1; k < 5; ++k) column[k] = cell(z0 + k - 3, y0 + ty, x0 + tx);
    for (int z = z0; z < z0 + 16 && z < depth; ++z) {
        for (int k = 0; k < 4; ++k) column[k] = column[k + 1];
        column[4] = cell(z + 2, y0 + ty, x0 + tx);
        for (int s = 32 * ty + tx; s < 12 * 36; s += 256) {
            plane[s / 36][s % 36] = cell(z, y0 + s / 36 - 2, x0 + s % 36 - 2);
        }
        __syncthreads();
        float total = weights[0] * column[2];
        for (int d = -2; d <= 2; ++d) {
            float three = column[2 + d] + plane[ty + 2 + d][tx + 2] + plane[ty + 2][tx + 2 + d];
            if (d != 0) total += weights[abs(d)] * three;
        }
        if (y0 + ty < rows && x0 + tx < cols) {
            out[((size_t)z * rows + y0 + ty) * cols + x0 + tx] = total;
        }
        __syncthreads();
    }
}
