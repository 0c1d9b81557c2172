// Every cell starts from its old value, and only an inner one replaces it.
__global__ void settle(const float* now, float* next, int rows, int cols) {
    int c = 32 * blockIdx.x + threadIdx.x, r = 8 * blockIdx.y + threadIdx.y;
    if (r < rows && c < cols) {
        const float* cell = now + (size_t)r * cols + c;
        float value = *cell;
        if (0 < r && r + 1 < rows && 0 < c && c + 1 < cols) {
            value = ((cell[-1] + cell[1]) + (cell[-cols] + cell[cols])) / 4;
        }
        next[cell - now] = value;
    }
}
