// Fails: results. The pairs are half a row apart, not side by side.
__global__ void rotary(float* x, const float* frequencies, int heads, int length, int width,
                       int first) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int pairs = width / 2;
    int row = i / pairs, p = i % pairs;
    if (row >= heads * length) return;
    float sine, cosine;
    sincosf((first + row % length) * frequencies[p], &sine, &cosine);
    float* own = x + row * width + 2 * p;
    float a = own[0], b = own[1];
    own[0] = a * cosine - b * sine;
    own[1] = a * sine + b * cosine;
}
