// Vector additions, a strided copy, a gather and a pointer chase.

__global__ void add(const float* a, const float* b, float* c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

__global__ void add_float4(const float* a, const float* b, float* c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n / 4) return;
    float4 x = reinterpret_cast<const float4*>(a)[i], y = reinterpret_cast<const float4*>(b)[i];
    reinterpret_cast<float4*>(c)[i] = make_float4(x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w);
}

__global__ void add_grid_stride(const float* a, const float* b, float* c, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        c[i] = a[i] + b[i];
}

__global__ void add_chunk(const float* a, const float* b, float* c, int n, int chunk) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    for (int i = first; i < min(first + chunk, n); i++) c[i] = a[i] + b[i];
}

// The grid passes over the array `stride` times, and so copies all of it.
__global__ void strided_copy(const float* x, float* y, int n, int stride) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, each_pass = n / stride;
    int i = thread % each_pass * stride + thread / each_pass;
    if (thread < n) y[i] = x[i];
}

__global__ void gather(const int* index, const int* table, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = table[index[i]];
}

__global__ void chase(const int* start, const int* next, int* end, int n, int hops) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int at = start[i];
    for (int hop = 0; hop < hops; hop++) at = next[at];
    end[i] = at;
}
