// A grid-stride loop over the pairs, with the index taken apart into all three coordinates.
__global__ void rotary(float* x, const float* frequencies, int heads, int length, int width,
                       int first) {
    const int h = width / 2;
    for (int n = blockIdx.x * 256 + threadIdx.x; n < heads * length * h; n += gridDim.x * 256) {
        int head = n / (length * h), token = n / h % length, pair = n % h;
        int low = (head * length + token) * width + pair, high = low + h;
        float angle = frequencies[pair] * float(token + first);
        float2 old = {x[low], x[high]};
        x[low] = old.x * cosf(angle) - old.y * sinf(angle);
        x[high] = old.y * cosf(angle) + old.x * sinf(angle);
    }
}
