// Prefix sums of each run of 512 elements, and 7 by 7 convolutions. Only whole tiles are handled.

__global__ void scan_first_thread(const float* x, float* y, int n) {
    __shared__ float sums[512];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    sums[t] = x[i];
    __syncthreads();
    if (t == 0)
        for (int j = 1; j < 512; j++) sums[j] += sums[j - 1];
    __syncthreads();
    y[i] = sums[t];
}

__global__ void scan_hillis_steele(const float* x, float* y, int n) {
    __shared__ float sums[512];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    sums[t] = x[i];
    for (int step = 1; step < 512; step *= 2) {
        __syncthreads();
        float earlier = t >= step ? sums[t - step] : 0.0f;
        __syncthreads();
        sums[t] += earlier;
    }
    y[i] = sums[t];
}

__global__ void scan_brent_kung(const float* x, float* y, int n) {
    __shared__ float sums[512];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    sums[t] = x[i], sums[t + 256] = x[i + 256];
    for (int step = 1; step < 512; step *= 2) {
        __syncthreads();
        int at = 2 * step * (t + 1) - 1;
        if (at < 512) sums[at] += sums[at - step];
    }
    for (int step = 128; step > 0; step /= 2) {
        __syncthreads();
        int at = 2 * step * (t + 1) - 1;
        if (at + step < 512) sums[at + step] += sums[at];
    }
    __syncthreads();
    y[i] = sums[t], y[i + 256] = sums[t + 256];
}

__device__ float warp_scan(float value, int lane) {
    for (int step = 1; step < 32; step *= 2) {
        float earlier = __shfl_up_sync(0xffffffff, value, step);
        if (lane >= step) value += earlier;
    }
    return value;
}

__global__ void scan_shuffles(const float* x, float* y, int n) {
    __shared__ float totals[16];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, i = blockIdx.x * 512 + threadIdx.x;
    float sum = warp_scan(x[i], lane);
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    if (warp == 0) {
        float total = warp_scan(lane < 16 ? totals[lane] : 0.0f, lane);
        if (lane < 16) totals[lane] = total;
    }
    __syncthreads();
    y[i] = warp > 0 ? sum + totals[warp - 1] : sum;
}

#define ROW(k) {1.0f * k, 2.0f * k, 3.0f * k, 4.0f * k, 3.0f * k, 2.0f * k, 1.0f * k}
#define WEIGHTS {ROW(1), ROW(2), ROW(3), ROW(4), ROW(3), ROW(2), ROW(1)}
__device__ float global_weights[7][7] = WEIGHTS;
__constant__ float constant_weights[7][7] = WEIGHTS;

template <bool CONSTANT>
__global__ void convolve(const float* in, float* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (int i = 0; i < 7; i++)
        for (int j = 0; j < 7; j++) {
            int row = y + i - 3, column = x + j - 3;
            if (row < 0 || row >= n || column < 0 || column >= n) continue;
            sum += in[row * n + column] * (CONSTANT ? constant_weights : global_weights)[i][j];
        }
    out[y * n + x] = sum;
}

__global__ void convolve_shared(const float* in, float* out, int n) {
    __shared__ float tile[22][38];
    int left = blockIdx.x * 32, top = blockIdx.y * 16;
    for (int at = threadIdx.y * 32 + threadIdx.x; at < 22 * 38; at += 512) {
        int row = top + at / 38 - 3, column = left + at % 38 - 3;
        bool is_inside = row >= 0 && row < n && column >= 0 && column < n;
        tile[at / 38][at % 38] = is_inside ? in[row * n + column] : 0.0f;
    }
    __syncthreads();
    float sum = 0.0f;
    for (int i = 0; i < 7; i++)
        for (int j = 0; j < 7; j++)
            sum += tile[threadIdx.y + i][threadIdx.x + j] * constant_weights[i][j];
    out[(top + threadIdx.y) * n + left + threadIdx.x] = sum;
}
