// Fails: race. Its index wraps round at 65,536, so two threads update one element.
__global__ void sgd(float* param, const float* grad, int n, float lr, float weight_decay) {
    unsigned short i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p = param[i];
    float g = grad[i] + weight_decay * p;
    param[i] = p - lr * g;
}
