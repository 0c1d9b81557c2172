// Fails: global_load_requests. Eight lanes load each word, and use one code each.
__global__ void quantised_matvec(const int* packed, const float* scales, const float* x, float* y,
                                 int rows, int cols) {
    int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    float sum = 0.0f;
    for (int c = lane; c < cols; c += 32) {
        int code = (packed[(row * cols + c) / 8] >> c % 8 * 4) & 15;
        sum += (code - 8) * scales[(row * cols + c) / 32] * x[c];
    }
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
    if (lane == 0) y[row] = sum;
}
