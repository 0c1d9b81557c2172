// Fails: results. Adding 1 and taking it away again rounds off the last bits.
// block = 32, 8
// grid = (width + 31) / 32, (height + 7) / 8
__global__ void mirror(const float* image, float* mirrored, int height, int width) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && col < width) {
        mirrored[row * width + col] = image[row * width + (width - 1 - col)] + 1.0f - 1.0f;
    }
}
