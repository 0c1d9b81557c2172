// Fails: results. It clamps the gradients, which may be huge.
__global__ void sgd(float* param, const float* grad, int n, float lr, float weight_decay) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p = param[i];
    float g = fminf(fmaxf(grad[i], -1e4f), 1e4f) + weight_decay * p;
    param[i] = p - lr * g;
}
