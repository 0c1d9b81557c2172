// Zeros and ones each have a scan in shared memory.
__global__ void stable_split(const int* keys, int* out, int n, int bit) {
    __shared__ int seen[2][256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    int side = i < n ? (keys[i] >> bit) % 2 : -1;
    seen[0][t] = side == 0;
    seen[1][t] = side == 1;
    __syncthreads();
    for (int gap = 1; gap < 256; gap <<= 1) {
        int zeros = t >= gap ? seen[0][t - gap] : 0;
        int ones = t >= gap ? seen[1][t - gap] : 0;
        __syncthreads();
        seen[0][t] += zeros;
        seen[1][t] += ones;
        __syncthreads();
    }
    if (i < n) out[i - t + side * seen[0][255] + seen[side][t] - 1] = keys[i];
}
