// Dot products, a histogram of 8,192 bins and a scatter. Each adds to what its result holds.

__device__ float own_products(const float* a, const float* b, int n) {
    float sum = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += a[i] * b[i];
    return sum;
}

__global__ void dot_warps(const float* a, const float* b, float* total, int n) {
    float sum = own_products(a, b, n);
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void dot_shared_atomics(const float* a, const float* b, float* total, int n) {
    __shared__ float of_block;
    if (threadIdx.x == 0) of_block = 0.0f;
    __syncthreads();
    atomicAdd(&of_block, own_products(a, b, n));
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, of_block);
}

__global__ void count_global(const int* x, int* bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[x[i]], 1);
}

__global__ void count_shared(const int* x, int* bins, int n) {
    __shared__ int own[8192];
    for (int bin = threadIdx.x; bin < 8192; bin += blockDim.x) own[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[x[i]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 8192; bin += blockDim.x) atomicAdd(&bins[bin], own[bin]);
}

__global__ void scatter_add(const float* x, const int* index, float* sums, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&sums[index[i]], x[i]);
}

__global__ void scatter_add_by_swapping(const float* x, const int* index, float* sums, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int* sum = (int*)&sums[index[i]];
    float term = x[i];
    int seen = atomicAdd(sum, 0), expected;
    do {
        expected = seen;
        seen = atomicCAS(sum, expected, __float_as_int(__int_as_float(expected) + term));
    } while (seen != expected);
}
