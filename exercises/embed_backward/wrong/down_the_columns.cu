// Fails: global_load_sectors. Neighbouring threads take different rows.
__global__ void embed_backward(const int* tokens, const float* grad_y, float* grad_table,
                               float* grad_places, int rows, int length, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows * width) return;
    int row = i % rows;
    int col = i / rows;
    float grad = grad_y[row * width + col];
    atomicAdd(&grad_table[tokens[row] * width + col], grad);
    atomicAdd(&grad_places[row % length * width + col], grad);
}
