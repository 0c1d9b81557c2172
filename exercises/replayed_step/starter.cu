__global__ void next_step(int* step, float* rate, float peak, int warmup) {
    // Count the step, and set its rate.
}

__global__ void descend(float* param, const float* grads, const int* step, const float* rate,
                        int batches, int n) {
    // Update this thread's weight from this step's row of grads.
}
