// Fails: results. copysignf gives 1 for zero, so a parameter with no gradient drifts.
__global__ void lion(float* param, const float* grad, float* exp_avg, int n,
                     float lr, float beta1, float beta2, float weight_decay) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float g = grad[i];
    float m = exp_avg[i];
    float c = beta1 * m + (1.0f - beta1) * g;
    float sign = copysignf(1.0f, c);
    param[i] = param[i] * (1.0f - lr * weight_decay) - lr * sign;
    exp_avg[i] = beta2 * m + (1.0f - beta2) * g;
}
