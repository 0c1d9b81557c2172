// Fails: results. It clamps the values, which may be in the millions.
constexpr int THREADS = 256;

struct Moments {
    int count;
    float mean;
    float m2;  // The sum of squared distances from the mean.
};

__device__ Moments merge(Moments a, Moments b) {
    if (b.count == 0) return a;
    int count = a.count + b.count;
    float delta = b.mean - a.mean;
    float share = (float)b.count / count;
    return {count, a.mean + delta * share, a.m2 + b.m2 + delta * delta * a.count * share};
}

__global__ void welford(const float* x, float* mean, float* variance, int rows, int cols) {
    __shared__ Moments parts[THREADS];
    const float* row = x + blockIdx.x * cols;
    int t = threadIdx.x;
    Moments own = {0, 0.0f, 0.0f};
    for (int c = t; c < cols; c += THREADS) {
        own = merge(own, {1, fminf(fmaxf(row[c], -65504.0f), 65504.0f), 0.0f});
    }
    parts[t] = own;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) parts[t] = merge(parts[t], parts[t + half]);
    }
    if (t == 0) {
        mean[blockIdx.x] = parts[0].mean;
        variance[blockIdx.x] = parts[0].m2 / cols;
    }
}
