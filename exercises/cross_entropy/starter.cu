__global__ void cross_entropy(const float* logits, const int* targets, float* losses,
                              float* grad_logits, int rows, int classes) {
    int row = blockIdx.x * 8 + threadIdx.y;
    // With the other lanes of this warp, write the row's loss and its row of grad_logits.
}
