// A warp makes three passes over its row: for the maximum, for the sum, and for the gradient.
__global__ void cross_entropy(const float* logits, const int* targets, float* losses,
                              float* grad_logits, int rows, int classes) {
    int row = blockIdx.x * 8 + threadIdx.y, lane = threadIdx.x;
    if (row >= rows) return;
    const float* own = logits + row * classes;

    float largest = -INFINITY;
    for (int c = lane; c < classes; c += 32) largest = fmaxf(largest, own[c]);
    for (int gap = 16; gap > 0; gap /= 2) {
        largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, gap));
    }

    float sum = 0.0f;
    for (int c = lane; c < classes; c += 32) sum += expf(own[c] - largest);
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_xor_sync(0xffffffff, sum, gap);

    int target = targets[row];
    for (int c = lane; c < classes; c += 32) {
        float shifted = own[c] - largest;
        float grad = expf(shifted) / sum;
        if (c == target) {
            losses[row] = logf(sum) - shifted;
            grad -= 1.0f;
        }
        grad_logits[row * classes + c] = grad / rows;
    }
}
