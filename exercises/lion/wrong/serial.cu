// Fails: most_accesses_in_one_thread. One thread does the work of its whole block.
__global__ void lion(float* param, const float* grad, float* exp_avg, int n,
                     float lr, float beta1, float beta2, float weight_decay) {
    if (threadIdx.x > 0) return;
    int end = min((blockIdx.x + 1) * blockDim.x, n);
    for (int i = blockIdx.x * blockDim.x; i < end; ++i) {
        float g = grad[i];
        float m = exp_avg[i];
        float c = beta1 * m + (1.0f - beta1) * g;
        float sign = (c > 0.0f) - (c < 0.0f);
        param[i] = param[i] * (1.0f - lr * weight_decay) - lr * sign;
        exp_avg[i] = beta2 * m + (1.0f - beta2) * g;
    }
}
