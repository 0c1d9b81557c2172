constexpr int QUERIES = 64, KEYS = 32, MAX_WIDTH = 64;

__global__ void flash_attention(const float* q, const float* k, const float* v, float* out,
                                float* log_sums, int heads, int length, int width) {
    __shared__ float keys[KEYS][MAX_WIDTH], values[KEYS][MAX_WIDTH];
    int head = blockIdx.y * length;  // The head's first row.
    int i = blockIdx.x * QUERIES + threadIdx.x;
    // Load query i. Meet the keys a tile at a time. Write row i of out, and its log_sums.
}
