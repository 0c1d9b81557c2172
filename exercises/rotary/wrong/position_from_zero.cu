// Fails: results. While decoding, the one row is not at position 0.
__global__ void rotary(float* x, const float* frequencies, int heads, int length, int width,
                       int first) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int pairs = width / 2;
    int row = i / pairs, p = i % pairs;
    if (row >= heads * length) return;
    float sine, cosine;
    sincosf((row % length) * frequencies[p], &sine, &cosine);
    float* own = x + row * width + p;
    float a = own[0], b = own[pairs];
    own[0] = a * cosine - b * sine;
    own[pairs] = a * sine + b * cosine;
}
