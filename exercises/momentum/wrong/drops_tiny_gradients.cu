// Fails: results. It takes a tiny gradient for zero.
__global__ void sgd_momentum(float* param, const float* grad, float* momentum_buffer, int n,
                             float lr, float momentum, float weight_decay, bool nesterov) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p = param[i];
    float g = (fabsf(grad[i]) < 1e-8f ? 0.0f : grad[i]) + weight_decay * p;
    float buffer = momentum * momentum_buffer[i] + g;
    float direction = nesterov ? g + momentum * buffer : buffer;
    momentum_buffer[i] = buffer;
    param[i] = p - lr * direction;
}
