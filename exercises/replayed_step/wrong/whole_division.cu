// Fails: results. The division of two ints rounds down.
__global__ void next_step(int* step, float* rate, float peak, int warmup) {
    *step += 1;
    float progress = *step / warmup;
    *rate = progress <= 1.0f ? peak * progress : peak / sqrtf(progress);
}

__global__ void descend(float* param, const float* grads, const int* step, const float* rate,
                        int batches, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = (*step - 1) % batches;
    if (i < n) param[i] -= *rate * grads[row * n + i];
}
