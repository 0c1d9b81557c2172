// Fails: results. The new count stays in a register, so every replay is the same step.
__global__ void next_step(int* step, float* rate, float peak, int warmup) {
    int s = *step + 1;
    float progress = (float)s / warmup;
    *rate = progress <= 1.0f ? peak * progress : peak / sqrtf(progress);
}

__global__ void descend(float* param, const float* grads, const int* step, const float* rate,
                        int batches, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = *step % batches;
    if (i < n) param[i] -= *rate * grads[row * n + i];
}
