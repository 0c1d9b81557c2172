constexpr int UNSEEN = -1;

__global__ void bfs_pull(const int* row_start, const int* cols, int* level,
                         const unsigned* frontier, unsigned* found, int depth, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    // Find out whether v joins the next frontier. Then write the warp's word of `found`.
}
