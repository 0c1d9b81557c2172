__global__ void lion(float* param, const float* grad, float* exp_avg, int n,
                     float lr, float beta1, float beta2, float weight_decay) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float g = grad[i];
    float m = exp_avg[i];
    float c = beta1 * m + (1.0f - beta1) * g;
    // A mixture of exactly zero has no direction, and must not move the parameter.
    float sign = (c > 0.0f) - (c < 0.0f);
    param[i] = param[i] * (1.0f - lr * weight_decay) - lr * sign;
    exp_avg[i] = beta2 * m + (1.0f - beta2) * g;
}
