__global__ void quantised_matvec(const int* packed, const float* scales, const float* x, float* y,
                                 int rows, int cols) {
    int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
    // Share the row's words among the lanes, unpack them in registers, and add up the lanes' sums.
}
