__global__ void adam_8bit(float* param, const float* grad, signed char* avg_codes,
                          unsigned char* root_codes, float* avg_scales, float* root_scales, int n,
                          float lr, float beta1, float beta2, float eps, int step) {
    // Decode this thread's two averages, and take Adam's step.
    // Then find the block's two new scales, and encode the averages with them.
}
