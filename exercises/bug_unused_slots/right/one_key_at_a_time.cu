// Never touches an unused slot.
__global__ void decode_batch(const float* q, const float* k, const float* v, const int* lengths,
                             float* out, int capacity) {
    int b = blockIdx.x, lane = threadIdx.x;
    float mine = q[b * 32 + lane], top = -INFINITY, mass = 0.0f, acc = 0.0f;
    for (int slot = b * capacity, end = slot + lengths[b]; slot < end; slot++) {
        float s = mine * k[slot * 32 + lane];
        for (int m = 1; m < 32; m *= 2) s += __shfl_xor_sync(~0u, s, m);
        s /= sqrtf(32.0f);
        float higher = fmaxf(top, s), old = expf(top - higher), w = expf(s - higher);
        mass = mass * old + w;
        acc = acc * old + w * v[slot * 32 + lane];
        top = higher;
    }
    out[b * 32 + lane] = acc / mass;
}
