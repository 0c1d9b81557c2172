// Fails: race. The lanes of a warp update one word at once.
constexpr int UNSEEN = -1;

__global__ void bfs_pull(const int* row_start, const int* cols, int* level,
                         const unsigned* frontier, unsigned* found, int depth, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    bool is_found = false;
    if (v < n && level[v] == UNSEEN) {
        for (int e = row_start[v]; e < row_start[v + 1] && !is_found; ++e) {
            int w = cols[e];
            is_found = (frontier[w / 32] >> (w % 32)) & 1;
        }
    }
    if (is_found) level[v] = depth + 1;
    if (is_found) found[v / 32] |= 1u << (v % 32);
}
