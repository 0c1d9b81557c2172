// Each lane takes a word at a time, with its eight inputs as two float4s, and shuffles add up.
__device__ float dot_four(unsigned codes, float4 x) {
    return ((int)(codes & 15) - 8) * x.x + ((int)(codes >> 4 & 15) - 8) * x.y +
           ((int)(codes >> 8 & 15) - 8) * x.z + ((int)(codes >> 12 & 15) - 8) * x.w;
}

__global__ void quantised_matvec(const int* packed, const float* scales, const float* x, float* y,
                                 int rows, int cols) {
    int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    int words = cols / 8, groups = cols / 32;
    const float4* quads = reinterpret_cast<const float4*>(x);
    float sum = 0.0f;
    for (int w = lane; w < words; w += 32) {
        unsigned codes = packed[row * words + w];
        float dot = dot_four(codes, quads[2 * w]) + dot_four(codes >> 16, quads[2 * w + 1]);
        sum += dot * scales[row * groups + w / 4];
    }
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
    if (lane == 0) y[row] = sum;
}
