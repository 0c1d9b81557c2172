__global__ void embed(const int* tokens, const float* table, const float* places, float* y,
                      int rows, int length, int width) {
    // Find this thread's row and column, and add the two values that belong there.
}
