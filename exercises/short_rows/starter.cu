constexpr int GROUP = 8;

__global__ void short_rows(const int* row_start, const int* cols, const float* values,
                           const float* x, float* y, int n) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    // Find this thread's row, add up its part of that row, and combine the group's parts.
}
