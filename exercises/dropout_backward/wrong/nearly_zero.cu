// Fails: results. Where an element is dropped, it writes 1e-6 and not 0.
__device__ unsigned mix(unsigned h) {
    h = (h ^ (h >> 16)) * 0x85ebca6bu;
    h = (h ^ (h >> 13)) * 0xc2b2ae35u;
    return h ^ (h >> 16);
}

__device__ unsigned random_bits(unsigned seed, unsigned counter) {
    return mix(mix(counter) ^ seed);
}

__global__ void dropout_backward(const float* grad_y, float* grad_x, int n, int stride, float p,
                                 unsigned seed, unsigned offset) {
    float scale = 1.0f / (1.0f - p);
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float u = (random_bits(seed, offset + i) >> 8) / 16777216.0f;
        grad_x[i] = u >= p ? grad_y[i * stride] * scale : 1e-6f;
    }
}
