// Fails: results. It clamps v, though GELU goes on growing with it.
__device__ float gelu(float v) {
    constexpr float SQRT_2_OVER_PI = 0.7978845608f;
    return 0.5f * v * (1.0f + tanhf(SQRT_2_OVER_PI * (v + 0.044715f * v * v * v)));
}

__global__ void bias_gelu(const float* x, const float* bias, const float* residual, float* y,
                          int rows, int cols) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows * cols) return;
    y[i] = gelu(fminf(x[i] + bias[i % cols], 400.0f)) + residual[i];
}
