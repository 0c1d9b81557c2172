// One thread advances the step and its rate in device memory, and the update reads both from there.
__global__ void next_step(int* step, float* rate, float peak, int warmup) {
    int s = ++*step;
    float progress = (float)s / warmup;
    *rate = peak * (s <= warmup ? progress : rsqrtf(progress));
}

__global__ void descend(float* param, const float* grads, const int* step, const float* rate,
                        int batches, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float* row = grads + (size_t)((*step - 1) % batches) * n;
    param[i] -= *rate * row[i];
}
