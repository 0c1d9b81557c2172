// Fails: instructions. It launches a whole block for each pixel.
// block = 8, 8
// grid = width, height
__global__ void mirror(const float* image, float* mirrored, int height, int width) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && col < width) {
        mirrored[row * width + col] = image[row * width + (width - 1 - col)];
    }
}
