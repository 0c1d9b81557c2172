// Fails: out-of-bounds. From thread 32,768 on, a short index is negative.
__global__ void sgd(float* param, const float* grad, int n, float lr, float weight_decay) {
    short i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p = param[i];
    float g = grad[i] + weight_decay * p;
    param[i] = p - lr * g;
}
