// Doubles, special functions, integer division, divergence and arrays of a thread's own.

// With a float Value and a double Literal, this is a learner's 0.99 without its f.
template <typename Value, typename Literal>
__global__ void decay(const float* x, float* y, int n, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Value value = x[i];
    for (int step = 0; step < steps; step++) value = value * Literal(0.99) + Literal(0.01);
    y[i] = value;
}

template <typename Real>
__global__ void waves(const float* x, float* y, int n, int terms) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Real sum = 0, angle = 0;
    for (int term = 0; term < terms; term++) {
        angle += x[i];
        sum += sin(angle) * exp(-angle);
    }
    y[i] = sum;
}

__global__ void waves_intrinsics(const float* x, float* y, int n, int terms) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0, angle = 0;
    for (int term = 0; term < terms; term++) {
        angle += x[i];
        sum += __sinf(angle) * __expf(-angle);
    }
    y[i] = sum;
}

// Adds up the 11 digits of x[i] to x[i] + 7. A BASE of 0 means that `given_base` is used.
template <typename Integer, int BASE>
__global__ void digit_sums(const int* x, int* y, int n, int given_base) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Integer base = BASE ? BASE : given_base, sum = 0;
    for (int offset = 0; offset < 8; offset++) {
        Integer rest = x[i] + offset;
        for (int digit = 0; digit < 11; digit++) {
            sum += rest % base;
            rest /= base;
        }
    }
    y[i] = sum;
}

// An element's branch is its index modulo 4. If UNIFORM, a warp takes elements of one branch.
template <bool UNIFORM>
__global__ void four_branches(const float* x, float* y, int n, int steps) {
    int t = threadIdx.x;
    int i = blockIdx.x * blockDim.x + (UNIFORM ? t / 128 * 128 + t % 32 * 4 + t / 32 % 4 : t);
    if (i >= n) return;
    float value = x[i];
    if (i % 4 == 0) {
        for (int step = 0; step < steps; step++) value = value * 0.99f + 0.01f;
    } else if (i % 4 == 1) {
        for (int step = 0; step < steps; step++) value = value * (1.0f - value);
    } else if (i % 4 == 2) {
        for (int step = 0; step < steps; step++) value = value * value * 0.5f + 0.25f;
    } else {
        for (int step = 0; step < steps; step++) value = fabsf(value * 0.98f - 0.01f);
    }
    y[i] = value;
}

// Both sorts order each column of a matrix with 16 rows.
__global__ void sort_by_insertion(const float* x, float* y, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, columns = n / 16;
    if (column >= columns) return;
    float sorted[16];
#pragma unroll 1
    for (int row = 0; row < 16; row++) {
        float value = x[row * columns + column];
        int at = row;
        for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
        sorted[at] = value;
    }
    for (int row = 0; row < 16; row++) y[row * columns + column] = sorted[row];
}

__global__ void sort_by_network(const float* x, float* y, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, columns = n / 16;
    if (column >= columns) return;
    float values[16];
    for (int row = 0; row < 16; row++) values[row] = x[row * columns + column];
#pragma unroll
    for (int pass = 0; pass < 16; pass++)
#pragma unroll
        for (int at = pass % 2; at < 15; at += 2) {
            float less = fminf(values[at], values[at + 1]);
            values[at + 1] = fmaxf(values[at], values[at + 1]);
            values[at] = less;
        }
    for (int row = 0; row < 16; row++) y[row * columns + column] = values[row];
}
