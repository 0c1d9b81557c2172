__global__ void bias_gelu_backward(const float* x, const float* bias, const float* grad_y,
                                   float* grad_x, float* grad_bias, int rows, int cols) {
    // Write this thread's part of the block's tile of grad_x, and add it to grad_bias.
}
