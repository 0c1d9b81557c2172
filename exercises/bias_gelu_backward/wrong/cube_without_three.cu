// Fails: results. The derivative of the cube has lost its factor of 3.
constexpr int TILE_ROWS = 64;
constexpr int WARPS = 8;

__device__ float gelu_slope(float v) {
    constexpr float SQRT_2_OVER_PI = 0.7978845608f;
    float t = tanhf(SQRT_2_OVER_PI * (v + 0.044715f * v * v * v));
    float inner_slope = SQRT_2_OVER_PI * (1.0f + 0.044715f * v * v);
    return 0.5f * (1.0f + t) + 0.5f * v * (1.0f - t * t) * inner_slope;
}

__global__ void bias_gelu_backward(const float* x, const float* bias, const float* grad_y,
                                   float* grad_x, float* grad_bias, int rows, int cols) {
    __shared__ float parts[WARPS][32];
    int col = blockIdx.x * 32 + threadIdx.x;
    int first_row = blockIdx.y * TILE_ROWS;
    int end = min(first_row + TILE_ROWS, rows);
    float sum = 0.0f;
    if (col < cols) {
        float shift = bias[col];
        for (int row = first_row + threadIdx.y; row < end; row += WARPS) {
            int i = row * cols + col;
            float grad = grad_y[i] * gelu_slope(x[i] + shift);
            grad_x[i] = grad;
            sum += grad;
        }
    }
    parts[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y == 0 && col < cols) {
        for (int warp = 1; warp < WARPS; ++warp) sum += parts[warp][threadIdx.x];
        atomicAdd(&grad_bias[col], sum);
    }
}
