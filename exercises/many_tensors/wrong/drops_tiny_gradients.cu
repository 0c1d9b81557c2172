// Fails: results. It takes a tiny gradient for zero.
__global__ void many_tensors(float** params, const float** grads, float** momentum_buffers,
                             const int* sizes, const int* block_tensor, const int* block_chunk,
                             int chunk_size, float lr, float momentum) {
    int tensor = block_tensor[blockIdx.x];
    float* param = params[tensor];
    const float* grad = grads[tensor];
    float* momentum_buffer = momentum_buffers[tensor];
    int start = block_chunk[blockIdx.x] * chunk_size;
    int end = min(start + chunk_size, sizes[tensor]);
    for (int i = start + threadIdx.x; i < end; i += blockDim.x) {
        float buffer = momentum * momentum_buffer[i] + (fabsf(grad[i]) < 1e-8f ? 0.0f : grad[i]);
        momentum_buffer[i] = buffer;
        param[i] -= lr * buffer;
    }
}
