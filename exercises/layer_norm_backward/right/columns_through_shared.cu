__device__ float lanes_mean(float part, int count) {
    for (int step = 16; step; step >>= 1) part += __shfl_down_sync(~0u, part, step);
    return __shfl_sync(~0u, part, 0) / count;
}

__global__ void layer_norm_backward(const float* x, const float* weight, const float* grad_y,
                                    float* grad_x, float* grad_weight, float* grad_bias,
                                    int rows, int cols, float eps) {
    __shared__ float2 parts[8][32];
    int lane = threadIdx.x, row = blockIdx.x * 8 + threadIdx.y;
    int length = row < rows ? cols : 0, start = row * cols;
    float mean = 0, variance = 0, mean_g = 0, mean_gx = 0;
    for (int c = lane; c < length; c += 32) mean += x[start + c];
    mean = lanes_mean(mean, cols);
    for (int c = lane; c < length; c += 32) {
        float distance = x[start + c] - mean, g = grad_y[start + c] * weight[c];
        variance += distance * distance;
        mean_g += g;
        mean_gx += g * distance;
    }
    float deviation = sqrtf(lanes_mean(variance, cols) + eps);
    mean_g = lanes_mean(mean_g, cols);
    mean_gx = lanes_mean(mean_gx, cols) / deviation;
    for (int first = 0; first < cols; first += 32) {
        int c = first + lane;
        float2 mine = {0, 0};
        if (c < length) {
            float x_hat = (x[start + c] - mean) / deviation, grad = grad_y[start + c];
            grad_x[start + c] = (grad * weight[c] - mean_g - x_hat * mean_gx) / deviation;
            mine = {grad * x_hat, grad};
        }
        parts[threadIdx.y][lane] = mine;
        __syncthreads();
        if (threadIdx.y == 0 && c < cols) {
            for (int r = 1; r < 8; ++r) {
                mine.x += parts[r][lane].x;
                mine.y += parts[r][lane].y;
            }
            atomicAdd(grad_weight + c, mine.x);
            atomicAdd(grad_bias + c, mine.y);
        }
        __syncthreads();
    }
}
