// Fails: results. It clamps the gradients, which may be huge.
__global__ void adamw(float* param, const float* grad, float* exp_avg, float* exp_avg_sq, int n,
                      float lr, float beta1, float beta2, float eps, float weight_decay, int step) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p = param[i] * (1.0f - lr * weight_decay);
    float g = fminf(fmaxf(grad[i], -1e4f), 1e4f);
    float m = beta1 * exp_avg[i] + (1.0f - beta1) * g;
    float v = beta2 * exp_avg_sq[i] + (1.0f - beta2) * g * g;
    exp_avg[i] = m;
    exp_avg_sq[i] = v;
    float m_hat = m / (1.0f - powf(beta1, step));
    float v_hat = v / (1.0f - powf(beta2, step));
    param[i] = p - lr * m_hat / (sqrtf(v_hat) + eps);
}
