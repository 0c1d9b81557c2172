// (1 + tanh(u)) / 2 is the sigmoid of 2u. Each thread takes eight rows that are next to each other.
__global__ void bias_gelu_backward(const float* x, const float* bias, const float* grad_y,
                                   float* grad_x, float* grad_bias, int rows, int cols) {
    int c = 32 * blockIdx.x + threadIdx.x, top = 64 * blockIdx.y + 8 * threadIdx.y;
    if (c >= cols || top >= rows) return;
    const float factor = 2 * sqrtf(2 / 3.14159265f);
    float total = 0;
    for (int r = top; r < top + 8 && r < rows; ++r) {
        float v = x[r * cols + c] + bias[c];
        float s = 1 / (1 + expf(-factor * v * (1 + 0.044715f * v * v)));
        float slope = s + v * s * (1 - s) * factor * (1 + 0.134145f * v * v);
        grad_x[r * cols + c] = slope * grad_y[r * cols + c];
        total += grad_x[r * cols + c];
    }
    atomicAdd(grad_bias + c, total);
}
