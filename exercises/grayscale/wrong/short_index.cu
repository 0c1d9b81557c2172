// Fails: results. An unsigned short index wraps round to 0 after 65,535.
__global__ void grayscale(const unsigned char* rgb, float* grey, int height, int width) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && col < width) {
        unsigned short pixel = row * width + col;
        float red = rgb[3 * pixel];
        float green = rgb[3 * pixel + 1];
        float blue = rgb[3 * pixel + 2];
        grey[pixel] = (0.299f * red + 0.587f * green + 0.114f * blue) / 255.0f;
    }
}
