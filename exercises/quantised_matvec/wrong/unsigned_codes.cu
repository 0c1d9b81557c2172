// Fails: results. An unsigned code less 8 wraps round to four billion.
__global__ void quantised_matvec(const int* packed, const float* scales, const float* x, float* y,
                                 int rows, int cols) {
    int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;  // A warp leaves whole, so the shuffles are safe.
    const float4* fours = reinterpret_cast<const float4*>(x);
    int words = cols / 8;
    float sum = 0.0f;
    for (int w = lane; w < words; w += 32) {
        unsigned word = packed[row * words + w];
        float4 low = fours[2 * w], high = fours[2 * w + 1];
        float inputs[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
        float part = 0.0f;
#pragma unroll
        for (int e = 0; e < 8; ++e) part += (((word >> 4 * e) & 15) - 8) * inputs[e];
        sum += part * scales[(row * words + w) / 4];
    }
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
    if (lane == 0) y[row] = sum;
}
