// Blocks cannot wait for each other, so a second launch folds their states. A fixed order has too
// many of them to leave to one block.
__global__ void __launch_bounds__(THREADS) merge_splits(
    const State* __restrict__ partial, {{ output_parameters }}, Layout layout) {
    Index result = blockIdx.x * blockDim.y + threadIdx.y;
    State state = fold_splits(partial, result, layout);
    if (threadIdx.x == 0 && result < layout.results) write(state, result, layout, {{ outputs | join(", ") }});
}
