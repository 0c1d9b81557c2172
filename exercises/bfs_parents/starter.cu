constexpr int UNSEEN = -1;

__global__ void bfs_parents(const int* row_start, const int* cols, int* parent,
                            const int* frontier, int size, int* queue, int* count) {
    // Find this warp's vertex, share its edges among the lanes, and claim the unseen neighbours.
}
