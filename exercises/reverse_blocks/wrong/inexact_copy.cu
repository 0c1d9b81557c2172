// Fails: results. Adding 1 and taking it away again rounds off the last bits.
constexpr int MOST_THREADS = 256;

__global__ void reverse_blocks(float* x, int n) {
    __shared__ float segment[MOST_THREADS];
    int t = threadIdx.x;
    int start = blockIdx.x * blockDim.x;
    int length = min((int)blockDim.x, n - start);
    if (t < length) segment[t] = x[start + t];
    __syncthreads();
    if (t < length) x[start + t] = segment[length - 1 - t] + 1.0f - 1.0f;
}
