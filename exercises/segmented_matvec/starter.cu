constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void segmented_matvec(const int* rows, const int* cols, const float* values,
                                 const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % 32;
    // Add up the products of each run, and let one lane of the run add its sum to y.
}
