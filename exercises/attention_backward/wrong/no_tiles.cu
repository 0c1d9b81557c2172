// Fails: global_load_requests. Each thread takes whole pairs, straight from global memory.
__global__ void attention_backward(const float* q, const float* k, const float* v, const float* out,
                                   const float* log_sums, const float* grad_out, float* grad_q,
                                   float* grad_k, float* grad_v, int heads, int length, int width) {
    int head = blockIdx.y * length * width;
    int j = blockIdx.x * 16 + threadIdx.y;
    if (j >= length) return;
    float scale = rsqrtf(width);
    float for_k[4] = {};
    float for_v[4] = {};
    int key = head + j * width;
    for (int i = j; i < length; ++i) {
        int query = head + i * width;
        float dot = 0.0f;
        float difference = 0.0f;
        for (int c = 0; c < width; ++c) {
            dot += q[query + c] * k[key + c];
            difference += grad_out[query + c] * (v[key + c] - out[query + c]);
        }
        float p = expf(dot * scale - log_sums[blockIdx.y * length + i]);
        float grad_dot = p * difference * scale;
        for (int c = threadIdx.x; c < width; c += 16) {
            for_k[c / 16] += grad_dot * q[query + c];
            for_v[c / 16] += p * grad_out[query + c];
            atomicAdd(&grad_q[query + c], grad_dot * k[key + c]);
        }
    }
    for (int c = threadIdx.x; c < width; c += 16) {
        grad_k[key + c] = for_k[c / 16];
        grad_v[key + c] = for_v[c / 16];
    }
}
