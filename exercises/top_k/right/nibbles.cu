// Four bits in each round, from keys that put the largest score first. One thread picks the bin.
__device__ unsigned descending(float score) {
    int bits = __float_as_int(score);
    return bits < 0 ? bits : 0x7fffffff - bits;
}

__global__ void top_k(const float* x, float* y, int rows, int cols, int k) {
    __shared__ int bins[16];
    __shared__ unsigned long long prefix;
    size_t row = (size_t)blockIdx.x * cols;
    if (threadIdx.x == 0) prefix = 0;
    for (int rest = 32; rest > 0; rest -= 4) {
        if (threadIdx.x < 16) bins[threadIdx.x] = 0;
        __syncthreads();
        for (int c = threadIdx.x; c < cols; c += blockDim.x) {
            unsigned long long key = descending(x[row + c]);
            if (key >> rest == prefix) atomicAdd(bins + (key >> (rest - 4)) % 16, 1);
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            int bin = 0;
            for (; k > bins[bin]; bin++) k -= bins[bin];
            prefix = prefix * 16 + bin;
        }
        __syncthreads();
    }
    for (int c = threadIdx.x; c < cols; c += blockDim.x) {
        float score = x[row + c];
        y[row + c] = descending(score) > prefix ? -INFINITY : score;
    }
}
