// Folds the states of the threads that share threadIdx.x, in the same pairs as a butterfly: by
// shuffles within a warp, and then through shared memory. threadIdx.y == 0 gets the result.
__device__ State fold_column(State state) {
    for (int bit = blockDim.x; bit < 32; bit *= 2) state = combine(state, shuffle_xor(state, bit));
    int apart = max(blockDim.x, 32), own = threadIdx.y * blockDim.x + threadIdx.x;
    if (apart == THREADS) return state;

    __shared__ State states[THREADS];
    states[own] = state;
    __syncthreads();
    if (threadIdx.y == 0) {
        State of_warp[THREADS / 32];
        #pragma unroll
        for (int k = 0; k < THREADS / 32; k++) {
            of_warp[k] = k * apart < THREADS ? states[own + k * apart] : identity();
        }
        state = fold_tree(of_warp);
    }
    __syncthreads();  // The next call writes to `states` again.
    return state;
}

// For results that lie along memory. A thread that walked down one column alone would share no
// sector with its next load. So neighbouring threads take neighbouring packs of results, and the
// blockDim.y threads of one threadIdx.x take turns at the rows.
__global__ void __launch_bounds__(THREADS) reduce_columns(
    const Element* __restrict__ x, {{ output_parameters }}, State* partial, {{ "unsigned* tickets, " if not is_fixed }}Layout layout) {
    Index groups = gridDim.x / layout.splits, group = blockIdx.x % groups, split = blockIdx.x / groups;
    Index first_result = (group * blockDim.x + threadIdx.x) * PACK;
    State states[PACK];
    #pragma unroll
    for (State& state : states) state = identity();

    // A thread past the last result must not return: the barriers need it.
    if (first_result < layout.results) {
        const Element* column = x + layout.start_of(first_result);
        Index sweep = blockDim.y;  // What the threads cover with one row each.
        Index i = split * UNROLL * sweep + threadIdx.y;

        #pragma unroll 1
        for (; i + (UNROLL - 1) * sweep < layout.length; i += layout.splits * UNROLL * sweep) {
            State leaves[PACK][UNROLL];
            #pragma unroll
            for (int u = 0; u < UNROLL; u++) {
                auto pack = load<PACK>(column + layout.element(i + u * sweep));
                #pragma unroll
                for (int k = 0; k < PACK; k++) leaves[k][u] = leaf(T(pack.at[k]), i + u * sweep);
            }
            #pragma unroll
            for (int k = 0; k < PACK; k++) states[k] = combine(states[k], fold_tree(leaves[k]));
        }

        // Where the column ends part of the way through a turn.
        #pragma unroll 1
        for (; i < layout.length; i += sweep) {
            auto pack = load<PACK>(column + layout.element(i));
            #pragma unroll
            for (int k = 0; k < PACK; k++) states[k] = combine(states[k], leaf(T(pack.at[k]), i));
        }
    }

    #pragma unroll
    for (State& state : states) state = fold_column(state);
    bool holds_results = threadIdx.y == 0 && first_result < layout.results;
    if (layout.splits > 1) {
{% if is_fixed %}
        #pragma unroll
        for (int k = 0; k < PACK; k++) {
            if (holds_results) partial[(first_result + k) * layout.splits + split] = states[k];
        }
        return;
{% else %}
        // Neighbouring threads store neighbouring states, and read them back so.
        auto stored = [&](Index split, int k) -> State& {
            return partial[(split * PACK + k) * (layout.results / PACK) + first_result / PACK];
        };
        #pragma unroll
        for (int k = 0; k < PACK; k++) {
            if (holds_results) stored(split, k) = states[k];
            states[k] = identity();
        }
        if (!is_last_block(tickets + group, layout.splits)) return;
        if (first_result < layout.results) {
            #pragma unroll 4
            for (Index other = threadIdx.y; other < layout.splits; other += blockDim.y) {
                #pragma unroll
                for (int k = 0; k < PACK; k++) states[k] = combine(states[k], stored(other, k));
            }
        }
        #pragma unroll
        for (State& state : states) state = fold_column(state);
{% endif %}
    }
    if (!holds_results) return;
    #pragma unroll
    for (int k = 0; k < PACK; k++) write(states[k], first_result + k, layout, {{ outputs | join(", ") }});
}
