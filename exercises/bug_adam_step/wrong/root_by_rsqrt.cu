// Fails: results. Where the average of squares is 0, its root is 0 times infinity.
__global__ void adam_step(float* param, const float* grad, float* exp_avg, float* exp_avg_sq, int n,
                          float lr, float beta1, float beta2, float eps, int step) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float g = grad[i];
    float m = beta1 * exp_avg[i] + (1.0f - beta1) * g;
    float v = beta2 * exp_avg_sq[i] + (1.0f - beta2) * g * g;
    exp_avg[i] = m;
    exp_avg_sq[i] = v;
    float correction1 = 1.0f - powf(beta1, step);
    float correction2 = 1.0f - powf(beta2, step);
    float step_size = lr / correction1;
    param[i] -= step_size * m / (v * rsqrtf(v * correction2) + eps);
}
