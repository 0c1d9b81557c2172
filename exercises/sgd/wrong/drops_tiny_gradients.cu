// Fails: results. It takes a tiny gradient for zero.
__global__ void sgd(float* param, const float* grad, int n, float lr, float weight_decay) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p = param[i];
    float g = (fabsf(grad[i]) < 1e-8f ? 0.0f : grad[i]) + weight_decay * p;
    param[i] = p - lr * g;
}
