__global__ void embed_backward(const int* tokens, const float* grad_y, float* grad_table,
                               float* grad_places, int rows, int length, int width) {
    // Send this thread's element of grad_y back to the two values that it came from.
}
