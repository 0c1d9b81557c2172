__global__ void lion(float* param, const float* grad, float* exp_avg, int n,
                     float lr, float beta1, float beta2, float weight_decay) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float change = grad[i] - exp_avg[i];
        float c = fmaf(1.0f - beta1, change, exp_avg[i]);
        param[i] -= lr * weight_decay * param[i];
        if (c > 0.0f) param[i] -= lr;
        if (c < 0.0f) param[i] += lr;
        exp_avg[i] += (1.0f - beta2) * change;
    }
}
