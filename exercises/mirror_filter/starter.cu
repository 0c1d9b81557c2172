__constant__ float taps[33];

__global__ void mirror_filter(const float* x, float* y, int n, int radius) {
    // Weigh the window around your element. Mirror any index that is outside x.
}
