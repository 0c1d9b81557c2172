// Fails: results. It takes a pixel of 0 for one that does not exist.
__global__ void box_blur(const float* image, float* blurred, int height, int width) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= height || col >= width) return;
    float sum = 0.0f;
    int count = 0;
    for (int down = -1; down <= 1; ++down) {
        for (int across = -1; across <= 1; ++across) {
            int r = row + down;
            int c = col + across;
            if (r >= 0 && r < height && c >= 0 && c < width) {
                sum += image[r * width + c];
                if (image[r * width + c] != 0.0f) ++count;
            }
        }
    }
    blurred[row * width + col] = sum / count;
}
