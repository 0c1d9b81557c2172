// Kernels that do much with each byte that they move.

// A body is its position and its mass.
template <bool RSQRT>
__device__ void attract(float4 own, float4 other, float4& pull) {
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    float squared = x * x + y * y + z * z + 0.01f, strength;
    if (RSQRT) {
        float inverse = rsqrtf(squared);
        strength = other.w * inverse * inverse * inverse;
    } else {
        strength = other.w / (squared * sqrtf(squared));
    }
    pull.x += x * strength, pull.y += y * strength, pull.z += z * strength;
}

template <bool RSQRT>
__global__ void n_body(const float* numbers, float* pulls, int count) {
    const float4* bodies = (const float4*)numbers;
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = count / 4;
    if (i >= n) return;
    float4 own = bodies[i], pull = {};
    for (int j = 0; j < n; j++) attract<RSQRT>(own, bodies[j], pull);
    ((float4*)pulls)[i] = pull;
}

// For blocks of 128, and a multiple of 128 bodies.
__global__ void n_body_shared(const float* numbers, float* pulls, int count) {
    __shared__ float4 tile[128];
    const float4* bodies = (const float4*)numbers;
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = count / 4;
    float4 own = bodies[i], pull = {};
    for (int start = 0; start < n; start += 128) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 128; j++) attract<true>(own, tile[j], pull);
        __syncthreads();
    }
    ((float4*)pulls)[i] = pull;
}

template <typename Real>
__global__ void mandelbrot(const float* reals, const float* imaginaries, float* steps, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= n || row >= n) return;
    Real real = reals[column], imaginary = imaginaries[row], x = 0, y = 0;
    int step = 0;
    for (; step < 256 && x * x + y * y <= 4; step++) {
        Real next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    steps[row * n + column] = step;
}

__global__ void hash(const int* keys, int* hashes, int n, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = keys[i];
    for (int round = 0; round < rounds; round++) {
        state = (state ^ state >> 15) * 1000003u + round;
        state ^= state << 7;
    }
    hashes[i] = state >> 1;
}

__global__ void gelu(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    y[i] = 0.5f * v * (1.0f + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
}

__global__ void gelu_doubles(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double v = x[i];
    y[i] = 0.5 * v * (1.0 + tanh(0.7978846 * (v + 0.044715 * pow(v, 3.0))));
}
