// Each warp finds its row's statistics, then each thread takes whole columns of the block's rows.
constexpr int ROWS = 8;

struct RowStats {
    float mean, scale, mean_g, mean_gx;
};

__device__ float warp_sum(float value) {
    for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(0xffffffff, value, gap);
    return value;
}

__global__ void layer_norm_backward(const float* x, const float* weight, const float* grad_y,
                                    float* grad_x, float* grad_weight, float* grad_bias,
                                    int rows, int cols, float eps) {
    __shared__ RowStats stats[ROWS];
    int top = blockIdx.x * ROWS, row = top + threadIdx.y, lane = threadIdx.x;
    if (row < rows) {
        float sum = 0.0f;
        for (int c = lane; c < cols; c += 32) sum += x[row * cols + c];
        float mean = warp_sum(sum) / cols;

        // Distances from the mean keep the variance accurate when the mean is large.
        float squares = 0.0f, sum_g = 0.0f, sum_gx = 0.0f;
        for (int c = lane; c < cols; c += 32) {
            float distance = x[row * cols + c] - mean;
            float g = grad_y[row * cols + c] * weight[c];
            squares += distance * distance;
            sum_g += g;
            sum_gx += g * distance;
        }
        float scale = rsqrtf(warp_sum(squares) / cols + eps);
        float mean_g = warp_sum(sum_g) / cols;
        float mean_gx = warp_sum(sum_gx) * scale / cols;
        if (lane == 0) stats[threadIdx.y] = {mean, scale, mean_g, mean_gx};
    }
    __syncthreads();

    int count = min(ROWS, rows - top);
    for (int c = threadIdx.y * 32 + lane; c < cols; c += ROWS * 32) {
        float w = weight[c], for_weight = 0.0f, for_bias = 0.0f;
        for (int r = 0; r < count; ++r) {
            RowStats s = stats[r];
            int at = (top + r) * cols + c;
            float x_hat = (x[at] - s.mean) * s.scale, grad = grad_y[at];
            grad_x[at] = s.scale * (grad * w - s.mean_g - x_hat * s.mean_gx);
            for_weight += grad * x_hat;
            for_bias += grad;
        }
        atomicAdd(&grad_weight[c], for_weight);
        atomicAdd(&grad_bias[c], for_bias);
    }
}
