// Blocks cannot wait for each other. So each stores its states and then takes a ticket, and the
// one that gets the last ticket folds them all, in an order that does not depend on which it is.
__device__ bool is_last_block(unsigned* ticket, Index splits) {
    __shared__ bool is_last;
    __syncthreads();
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        __threadfence();  // This block's states are visible before its ticket is.
        // The count wraps around to 0 at the last ticket, ready for the next launch.
        is_last = atomicInc(ticket, splits - 1) == splits - 1;
        __threadfence();  // The others' states are read only after their tickets.
    }
    __syncthreads();
    return is_last;
}
