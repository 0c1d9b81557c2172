// Fails: global_load_bytes. It goes on after it has found a neighbour in the frontier.
constexpr int UNSEEN = -1;

__global__ void bfs_pull(const int* row_start, const int* cols, int* level,
                         const unsigned* frontier, unsigned* found, int depth, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    bool is_found = false;
    if (v < n && level[v] == UNSEEN) {
        for (int e = row_start[v]; e < row_start[v + 1]; ++e) {
            int w = cols[e];
            is_found |= (frontier[w / 32] >> (w % 32)) & 1;
        }
    }
    if (is_found) level[v] = depth + 1;
    unsigned word = __ballot_sync(0xffffffff, is_found);
    if (v < n && v % 32 == 0) found[v / 32] = word;
}
