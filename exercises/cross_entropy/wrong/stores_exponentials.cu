// Fails: global_store_bytes. The exponentials are parked in grad_logits.
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, offset);
    }
    return value;
}

__device__ float warp_max(float value) {
    for (int offset = 16; offset > 0; offset /= 2) {
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, offset));
    }
    return value;
}

__global__ void cross_entropy(const float* logits, const int* targets, float* losses,
                              float* grad_logits, int rows, int classes) {
    int lane = threadIdx.x;
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    const float* in = logits + row * classes;
    float* grad = grad_logits + row * classes;
    int target = targets[row];

    float largest = -INFINITY;
    for (int c = lane; c < classes; c += 32) largest = fmaxf(largest, in[c]);
    largest = warp_max(largest);
    float sum = 0.0f;
    for (int c = lane; c < classes; c += 32) {
        grad[c] = expf(in[c] - largest);
        sum += grad[c];
    }
    sum = warp_sum(sum);

    if (lane == 0) losses[row] = logf(sum) + (largest - in[target]);
    for (int c = lane; c < classes; c += 32) {
        float p = grad[c] / sum;
        grad[c] = (c == target ? p - 1.0f : p) / rows;
    }
}
