__global__ void square(const float* x, float* y, int n) {
    // Work out which element is this thread's. If that element exists, square it.
}
