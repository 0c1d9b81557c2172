// The threads are numbered flat, the sums are in shared memory, and delta is never made alone.
__global__ void attention_backward(const float* q, const float* k, const float* v, const float* out,
                                   const float* log_sums, const float* grad_out, float* grad_q,
                                   float* grad_k, float* grad_v, int heads, int length, int width) {
    __shared__ float qs[1024], ks[1024], vs[1024], outs[1024], grads[1024], dk[1024], dv[1024];
    __shared__ float2 pairs[16][16];
    int t = threadIdx.y * 16 + threadIdx.x, base = blockIdx.y * length * width;
    int j0 = 16 * blockIdx.x, keys = min(16, length - j0);
    float root = sqrtf(width);
    for (int e = t; e < keys * width; e += 256) {
        ks[e] = k[base + j0 * width + e];
        vs[e] = v[base + j0 * width + e];
        dk[e] = dv[e] = 0;
    }
    for (int i0 = 0; i0 < length; i0 += 16) {
        if (i0 < j0) continue;
        int queries = min(16, length - i0);
        __syncthreads();
        for (int e = t; e < queries * width; e += 256) {
            qs[e] = q[base + i0 * width + e];
            outs[e] = out[base + i0 * width + e];
            grads[e] = grad_out[base + i0 * width + e];
        }
        __syncthreads();
        int i = threadIdx.x, j = threadIdx.y;
        pairs[i][j] = {0, 0};
        if (i < queries && j0 + j <= i0 + i) {
            float s = 0, difference = 0;
            for (int c = 0; c < width; ++c) {
                s += qs[i * width + c] * ks[j * width + c];
                difference += grads[i * width + c] * (vs[j * width + c] - outs[i * width + c]);
            }
            float p = __expf(s / root - log_sums[blockIdx.y * length + i0 + i]);
            pairs[i][j] = {p, p * difference / root};
        }
        __syncthreads();
        for (int e = t; e < keys * width; e += 256) {
            for (int r = 0; r < queries; ++r) {
                dv[e] += pairs[r][e / width].x * grads[r * width + e % width];
                dk[e] += pairs[r][e / width].y * qs[r * width + e % width];
            }
        }
        for (int e = t; e < queries * width; e += 256) {
            float sum = 0;
            for (int r = 0; r < keys; ++r) sum += pairs[e / width][r].y * ks[r * width + e % width];
            atomicAdd(grad_q + base + i0 * width + e, sum);
        }
    }
    for (int e = t; e < keys * width; e += 256) {
        grad_k[base + j0 * width + e] = dk[e];
        grad_v[base + j0 * width + e] = dv[e];
    }
}
