// Fails: most_atomics_on_one_address. All 256 threads queue up at one maximum.
// Orders the bits of floats as ints are ordered, with 0 and -0 alike.
__device__ int ordered(int bits) { return bits < 0 ? -(bits & 0x7fffffff) : bits; }

__global__ void argmax(const float* x, int* positions, int rows, int cols) {
    __shared__ int largest, first;
    const float* row = x + blockIdx.x * cols;
    int best = ordered(__float_as_int(-INFINITY)), column = cols;
    if (threadIdx.x == 0) largest = best, first = cols;
    for (int c = threadIdx.x; c < cols; c += 256) {
        int key = ordered(__float_as_int(row[c]));
        if (key > best) best = key, column = c;
    }
    __syncthreads();
    atomicMax(&largest, best);
    __syncthreads();
    if (best == largest) atomicMin(&first, column);
    __syncthreads();
    if (threadIdx.x == 0) positions[blockIdx.x] = first;
}
