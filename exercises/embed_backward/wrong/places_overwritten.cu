// Fails: race. Every sequence writes its own gradient over that of the others.
__global__ void embed_backward(const int* tokens, const float* grad_y, float* grad_table,
                               float* grad_places, int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows * width) return;
    int row = i / width;
    int col = i % width;
    float grad = grad_y[i];
    atomicAdd(&grad_table[tokens[row] * width + col], grad);
    grad_places[row % length * width + col] = grad;
}
