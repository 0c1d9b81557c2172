constexpr int TILE = 16;
constexpr int MOST_WIDTH = 64;

__global__ void attention_backward(const float* q, const float* k, const float* v, const float* out,
                                   const float* log_sums, const float* grad_out, float* grad_q,
                                   float* grad_k, float* grad_v, int heads, int length, int width) {
    int head = blockIdx.y;
    int first_key = blockIdx.x * TILE;
    // Go through the queries that see this block's keys, a tile at a time. For each tile, work out
    // p and grad_s, and then what they add to the three gradients.
}
