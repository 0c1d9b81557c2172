__global__ void adam_8bit(float* param, const float* grad, signed char* avg_codes,
                          unsigned char* root_codes, float* avg_scales, float* root_scales, int n,
                          float lr, float beta1, float beta2, float eps, int step) {
    __shared__ float2 largest[256];
    int t = threadIdx.x, b = blockIdx.x, i = 256 * b + t;
    float m = 0, v = 0;
    if (i < n) {
        m = avg_codes[i] * avg_scales[b];
        v = root_codes[i] * root_scales[b];
        v *= v;
        m += (1 - beta1) * (grad[i] - m);
        v += (1 - beta2) * (grad[i] * grad[i] - v);
        float m_hat = m / (1 - powf(beta1, step)), v_hat = v / (1 - powf(beta2, step));
        param[i] = param[i] - lr * m_hat / (sqrtf(v_hat) + eps);
    }
    largest[t] = make_float2(fabsf(m), v);
    __syncthreads();
    for (int half = 128; half > 0; half /= 2) {
        if (t < half) {
            largest[t].x = fmaxf(largest[t].x, largest[t + half].x);
            largest[t].y = fmaxf(largest[t].y, largest[t + half].y);
        }
        __syncthreads();
    }
    if (i >= n) return;
    float top_m = largest[0].x, top_root = sqrtf(largest[0].y);
    avg_codes[i] = top_m == 0 ? 0 : (int)roundf(m * (127 / top_m));
    root_codes[i] = top_root == 0 ? 0 : (int)fmaxf(1, floorf(255 * sqrtf(v) / top_root + 0.5f));
    if (t == 0) {
        avg_scales[b] = top_m / 127;
        root_scales[b] = top_root / 255;
    }
}
