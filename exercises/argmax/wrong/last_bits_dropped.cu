// Fails: results. Neighbouring floats look alike without their last bits.
__device__ unsigned long long key_of(float value, int column) {
    unsigned bits = value == 0.0f ? 0u : __float_as_uint(value) & ~15u;
    unsigned ordered = bits & 0x80000000u ? ~bits : bits | 0x80000000u;
    return (unsigned long long)ordered << 32 | ~(unsigned)column;
}

__global__ void argmax(const float* x, int* positions, int rows, int cols) {
    __shared__ unsigned long long winner;
    if (threadIdx.x == 0) winner = 0;
    __syncthreads();
    const float* row = x + (size_t)blockIdx.x * cols;
    unsigned long long best = 0;
    for (int c = threadIdx.x; c < cols; c += blockDim.x) best = max(best, key_of(row[c], c));
    for (int mask = 16; mask > 0; mask /= 2) {
        best = max(best, __shfl_xor_sync(0xffffffff, best, mask));
    }
    if (threadIdx.x % 32 == 0) atomicMax(&winner, best);
    __syncthreads();
    if (threadIdx.x == 0) positions[blockIdx.x] = ~(unsigned)winner;
}
