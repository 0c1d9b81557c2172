// Kernels that do little with each byte that they move.
#include <cuda_fp16.h>

__global__ void relu(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = fmaxf(x[i], 0.0f);
}

__global__ void axpy_half(const half* x, const half* y, half* z, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) z[i] = __hfma(__float2half(2.0f), x[i], y[i]);
}

template <int PAIRS>
struct alignas(4 * PAIRS) Pack {
    half2 pairs[PAIRS];
};

template <int PAIRS>
__global__ void axpy_pairs(const half* x, const half* y, half* z, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n / (2 * PAIRS)) return;
    Pack<PAIRS> a = ((const Pack<PAIRS>*)x)[i], b = ((const Pack<PAIRS>*)y)[i];
    for (int j = 0; j < PAIRS; j++)
        b.pairs[j] = __hfma2(__float2half2_rn(2.0f), a.pairs[j], b.pairs[j]);
    ((Pack<PAIRS>*)z)[i] = b;
}

// A particle has 8 fields, of which only a velocity (3) and the mass (6) are needed.
template <bool FROM_STRUCTS>
__global__ void momentum(const float* structs, const float* arrays, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (FROM_STRUCTS) out[i] = structs[8 * i + 3] * structs[8 * i + 6];
    else out[i] = arrays[3 * n + i] * arrays[6 * n + i];
}

template <typename Real>
__global__ void adam(const float* gradient, float* mean, float* square, float* weight, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        Real g = gradient[i];
        Real m = Real(0.9) * mean[i] + Real(0.1) * g;
        Real v = Real(0.999) * square[i] + Real(0.001) * g * g;
        mean[i] = m;
        square[i] = v;
        weight[i] -= Real(0.01) * m / (sqrt(v) + Real(1e-8));
    }
}

template <bool ALONG_ROWS>
__global__ void grayscale(const unsigned char* rgb, float* gray, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    int i = ALONG_ROWS ? y * n + x : x * n + y;
    gray[i] = 0.3f * rgb[3 * i] + 0.6f * rgb[3 * i + 1] + 0.1f * rgb[3 * i + 2];
}

template <int LANES>
__device__ float sum_of_lanes(float value) {
    for (int step = LANES / 2; step > 0; step /= 2)
        value += __shfl_xor_sync(0xffffffff, value, step);
    return value;
}

template <int LANES>
__global__ void layer_norm(
    const float* x, const float* gain, const float* bias, float* y, int rows, int columns
) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
    if (row >= rows) return;
    x += row * columns, y += row * columns;
    float sum = 0.0f, squares = 0.0f;
    for (int j = lane; j < columns; j += LANES) sum += x[j];
    float mean = sum_of_lanes<LANES>(sum) / columns;
    for (int j = lane; j < columns; j += LANES) squares += (x[j] - mean) * (x[j] - mean);
    float scale = rsqrtf(sum_of_lanes<LANES>(squares) / columns + 1e-5f);
    for (int j = lane; j < columns; j += LANES) y[j] = (x[j] - mean) * scale * gain[j] + bias[j];
}
