// Threads leave flags in shared memory, and eight of them each pack a word.
__global__ void bfs_pull(const int* row_start, const int* cols, int* level,
                         const unsigned* frontier, unsigned* found, int depth, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ bool flags[256];
    flags[threadIdx.x] = false;
    if (v < n && level[v] < 0) {
        for (const int* w = cols + row_start[v]; w != cols + row_start[v + 1]; w++) {
            if (frontier[*w >> 5] & (1u << (*w & 31))) {
                level[v] = depth + 1;
                flags[threadIdx.x] = true;
                break;
            }
        }
    }
    __syncthreads();
    int word = blockIdx.x * 8 + threadIdx.x;
    if (threadIdx.x < 8 && 32 * word < n) {
        unsigned bits = 0;
        for (int k = 0; k < 32; k++) bits |= unsigned(flags[32 * threadIdx.x + k]) << k;
        found[word] = bits;
    }
}
