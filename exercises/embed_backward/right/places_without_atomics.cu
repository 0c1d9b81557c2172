__global__ void embed_backward(const int* tokens, const float* grad_y, float* grad_table,
                               float* grad_places, int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int count = rows * width;
    if (i < count) atomicAdd(grad_table + tokens[i / width] * width + i % width, grad_y[i]);
    // The rows at one place are evenly spaced, so one thread can collect them.
    if (i < min(count, length * width)) {
        float sum = 0;
        for (int j = i; j < count; j += length * width) sum += grad_y[j];
        grad_places[i] = sum;
    }
}
