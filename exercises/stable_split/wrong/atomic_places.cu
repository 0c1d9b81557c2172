// Fails: results. Atomics hand out the places, in no particular order.
__global__ void stable_split(const int* keys, int* out, int n, int bit) {
    __shared__ int taken[2];
    int i = blockIdx.x * 256 + threadIdx.x;
    if (threadIdx.x < 2) taken[threadIdx.x] = 0;
    __syncthreads();
    int side = i < n ? keys[i] >> bit & 1 : 0;
    int rank = i < n ? atomicAdd(&taken[side], 1) : 0;
    __syncthreads();
    if (i < n) out[blockIdx.x * 256 + side * taken[0] + rank] = keys[i];
}
