struct Total {
    float top, sum;
};

__device__ Total join(Total a, Total b) {
    float top = fmaxf(a.top, b.top);
    return {top, a.sum * __expf(a.top - top) + b.sum * __expf(b.top - top)};
}

__global__ void cross_entropy(const float* logits, const int* targets, float* losses,
                              float* grad_logits, int rows, int classes) {
    int r = 8 * blockIdx.x + threadIdx.y;
    if (r >= rows) return;
    Total all = {-1e30f, 0};
    for (int c = threadIdx.x; c < classes; c += 32) all = join(all, {logits[r * classes + c], 1});
    for (int bit = 1; bit < 32; bit *= 2) {
        all = join(all, {__shfl_xor_sync(~0u, all.top, bit), __shfl_xor_sync(~0u, all.sum, bit)});
    }
    float log_sum = logf(all.sum) + all.top;
    for (int c = threadIdx.x; c < classes; c += 32) {
        float log_p = logits[r * classes + c] - log_sum;
        bool is_target = c == targets[r];
        if (is_target) losses[r] = -log_p;
        grad_logits[r * classes + c] = (__expf(log_p) - is_target) * (1.0f / rows);
    }
}
