// Fails: race. Several blocks add to one column at the same time.
constexpr int ROWS = 8;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, offset);
    }
    return value;
}

__global__ void layer_norm_backward(const float* x, const float* weight, const float* grad_y,
                                    float* grad_x, float* grad_weight, float* grad_bias,
                                    int rows, int cols, float eps) {
    __shared__ float means[ROWS];
    __shared__ float scales[ROWS];
    int lane = threadIdx.x;
    int first_row = blockIdx.x * ROWS;
    int row = first_row + threadIdx.y;

    if (row < rows) {
        const float* in = x + row * cols;
        const float* grad = grad_y + row * cols;
        float sum = 0.0f;
        for (int c = lane; c < cols; c += 32) sum += in[c];
        float mean = warp_sum(sum) / cols;
        float squares = 0.0f;
        for (int c = lane; c < cols; c += 32) squares += (in[c] - mean) * (in[c] - mean);
        float scale = rsqrtf(warp_sum(squares) / cols + eps);

        float sum_g = 0.0f;
        float sum_gx = 0.0f;
        for (int c = lane; c < cols; c += 32) {
            float g = grad[c] * weight[c];
            sum_g += g;
            sum_gx += g * (in[c] - mean) * scale;
        }
        float mean_g = warp_sum(sum_g) / cols;
        float mean_gx = warp_sum(sum_gx) / cols;
        for (int c = lane; c < cols; c += 32) {
            float x_hat = (in[c] - mean) * scale;
            grad_x[row * cols + c] = scale * (grad[c] * weight[c] - mean_g - x_hat * mean_gx);
        }
        if (lane == 0) {
            means[threadIdx.y] = mean;
            scales[threadIdx.y] = scale;
        }
    }
    __syncthreads();

    int rows_here = min(ROWS, rows - first_row);
    for (int c = threadIdx.y * 32 + lane; c < cols; c += ROWS * 32) {
        float for_weight = 0.0f;
        float for_bias = 0.0f;
        for (int r = 0; r < rows_here; ++r) {
            int i = (first_row + r) * cols + c;
            for_weight += grad_y[i] * (x[i] - means[r]) * scales[r];
            for_bias += grad_y[i];
        }
        atomicAdd(&grad_weight[c], for_weight);
        grad_bias[c] += for_bias;
    }
}
