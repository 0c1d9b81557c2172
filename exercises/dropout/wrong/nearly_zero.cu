// Fails: results. Where an element is dropped, it writes 1e-6 and not 0.
__device__ unsigned mix(unsigned h) {
    h = (h ^ (h >> 16)) * 0x85ebca6bu;
    h = (h ^ (h >> 13)) * 0xc2b2ae35u;
    return h ^ (h >> 16);
}

__device__ unsigned random_bits(unsigned seed, unsigned counter) {
    return mix(mix(counter) ^ seed);
}

__global__ void dropout(const float* x, float* y, int n, float p, unsigned seed, unsigned offset) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float u = (random_bits(seed, offset + i) >> 8) / 16777216.0f;
    y[i] = u >= p ? x[i] / (1.0f - p) : 1e-6f;
}
