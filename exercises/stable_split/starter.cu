constexpr int THREADS = 256;

__global__ void stable_split(const int* keys, int* out, int n, int bit) {
    int t = threadIdx.x;
    int start = blockIdx.x * THREADS;
    int key = start + t < n ? keys[start + t] : 0;
    // Count the zeros before this key, and in the whole block. They give its place.
    if (start + t < n) out[start + t] = key;
}
