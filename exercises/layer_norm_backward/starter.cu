__global__ void layer_norm_backward(const float* x, const float* weight, const float* grad_y,
                                    float* grad_x, float* grad_weight, float* grad_bias,
                                    int rows, int cols, float eps) {
    int row = blockIdx.x * 8 + threadIdx.y;
    // With the other lanes of this warp, write the row of grad_x.
    // Then add what the block's rows give to grad_weight and grad_bias.
}
