// Fails: instructions. It launches a whole block for each pixel.
// Its blocks are small, since 64 threads for each pixel of the largest case would be refused.
// block = 7, 7
// grid = width, height
__global__ void mirror(const float* image, float* mirrored, int height, int width) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && col < width) {
        mirrored[row * width + col] = image[row * width + (width - 1 - col)];
    }
}
