// Nothing is turned: a float4 holds four steps along k, and a thread's outputs are 16 apart.
__global__ void matmul_transposed(const float* a, const float* w, float* c, int m, int n, int k) {
    __shared__ float4 inputs[64][9], weights[64][9];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
    float totals[16] = {};
    for (int first = 0; first < k; first += 32) {
        for (int r = warp; r < 64; r += 8) {
            int y = blockIdx.y * 64 + r, x = blockIdx.x * 64 + r, z = first + lane;
            ((float*)inputs[r])[lane] = y < m && z < k ? a[y * k + z] : 0;
            ((float*)weights[r])[lane] = x < n && z < k ? w[x * k + z] : 0;
        }
        __syncthreads();
        for (int q = 0; q < 8; ++q) {
#pragma unroll
            for (int o = 0; o < 16; ++o) {
                float4 u = inputs[ty + o / 4 * 16][q], v = weights[tx + o % 4 * 16][q];
                totals[o] += u.x * v.x + u.y * v.y + u.z * v.z + u.w * v.w;
            }
        }
        __syncthreads();
    }
    for (int o = 0; o < 16; ++o) {
        int y = blockIdx.y * 64 + ty + o / 4 * 16, x = blockIdx.x * 64 + tx + o % 4 * 16;
        if (y < m && x < n) c[y * n + x] = totals[o];
    }
}
