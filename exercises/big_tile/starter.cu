__constant__ float weights[7][7];

__global__ void big_tile(const float* x, float* y, int rows, int cols) {
    // Fill one tile for 32 by 32 outputs, wait, and then make four of them.
}
