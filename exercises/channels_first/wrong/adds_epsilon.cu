// Fails: results. The epsilon swamps a tiny stddev.
__global__ void channels_first(const float* x, const float* mean, const float* stddev, float* y,
                               int height, int width, int channels) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int channel = blockIdx.z * blockDim.z + threadIdx.z;
    if (channel < channels && row < height && col < width) {
        float value = x[(row * width + col) * channels + channel];
        y[(channel * height + row) * width + col] = (value - mean[channel]) /
                                                    (stddev[channel] + 1e-6f);
    }
}
