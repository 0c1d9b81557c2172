// Atomics scatter into grad_table, and one thread gathers each element of grad_places.
__global__ void embed_backward(const int* tokens, const float* grad_y, float* grad_table,
                               float* grad_places, int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = i / width, col = i % width;
    if (row >= rows) return;
    float sum = grad_y[i];
    atomicAdd(&grad_table[tokens[row] * width + col], sum);

    // The rows of one place are known in advance, so their sum needs no atomics.
    if (row >= length) return;
    for (int r = row + length; r < rows; r += length) sum += grad_y[r * width + col];
    grad_places[i] = sum;
}
