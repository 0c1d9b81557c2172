// Tiles of 64 rows with no padding, and sums that are rescaled only when the peak rises.
__global__ void flash_attention(const float* q, const float* k, const float* v, float* out,
                                float* log_sums, int heads, int length, int width) {
    __shared__ float ks[64 * 64], vs[64 * 64];
    int t = threadIdx.x, row = blockIdx.x * 64 + t, base = blockIdx.y * length;
    bool live = row < length;
    float mine[64], acc[64], m = -1e30f, l = 0.0f;
    for (int c = 0; c < width; c++) {
        mine[c] = live ? q[(base + row) * width + c] : 0.0f;
        acc[c] = 0.0f;
    }
    for (int tile = 0; tile <= blockIdx.x; tile++) {
        int rows = min(64, length - tile * 64);
        __syncthreads();
        for (int e = t; e < rows * width; e += 64) {
            ks[e] = k[(base + tile * 64) * width + e];
            vs[e] = v[(base + tile * 64) * width + e];
        }
        __syncthreads();
        for (int r = 0; live && r < rows && tile * 64 + r <= row; r++) {
            float s = 0.0f;
            for (int c = 0; c < width; c++) s = fmaf(mine[c], ks[r * width + c], s);
            s *= rsqrtf(width);
            if (s > m) {
                float factor = __expf(m - s);
                for (int c = 0; c < width; c++) acc[c] *= factor;
                l *= factor;
                m = s;
            }
            float p = __expf(s - m);
            l += p;
            for (int c = 0; c < width; c++) acc[c] = fmaf(p, vs[r * width + c], acc[c]);
        }
    }
    if (live) {
        for (int c = 0; c < width; c++) out[(base + row) * width + c] = acc[c] / l;
        log_sums[base + row] = logf(l) + m;
    }
}
