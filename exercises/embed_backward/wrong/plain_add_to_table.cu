// Fails: race. Rows with the same token add to one element at the same time.
__global__ void embed_backward(const int* tokens, const float* grad_y, float* grad_table,
                               float* grad_places, int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows * width) return;
    int row = i / width;
    int col = i % width;
    float grad = grad_y[i];
    grad_table[tokens[row] * width + col] += grad;
    atomicAdd(&grad_places[row % length * width + col], grad);
}
