__global__ void lion(float* param, const float* grad, float* exp_avg, int n,
                     float lr, float beta1, float beta2, float weight_decay) {
    // Decay this thread's element of param, move it by lr, and then update the average.
}
