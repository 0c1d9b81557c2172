// For elements that lie along memory. The blockDim.x threads of one threadIdx.y share a result,
// and read neighbouring packs of its row.
__global__ void __launch_bounds__(THREADS) reduce_rows(
    const Element* __restrict__ x, {{ output_parameters }}, State* partial, {{ "unsigned* tickets, " if not is_fixed }}Layout layout) {
    Index group = blockIdx.x / layout.splits, split = blockIdx.x % layout.splits;
    Index result = group * blockDim.y + threadIdx.y;
    State state = identity();

    // A thread past the last result must not return: the shuffles and the barrier need it.
    if (result < layout.results) {
        Index start = layout.start_of(result);
        const Element* row = x + start;
        Index sweep = blockDim.x * PACK;  // What the threads cover with one pack each.
        Index first = split * UNROLL * sweep + threadIdx.x * PACK;
{% if has_heads %}

        // A row may start inside a pack. The elements before its first whole one go singly.
        Index head = min(-(start + layout.misalignment) % PACK, layout.length);
        #pragma unroll 1
        for (Index i = split * blockDim.x + threadIdx.x; i < head; i += layout.splits * blockDim.x) {
            state = combine(state, leaf(T(row[i]), i));
        }
        first += head;
{% endif %}

        #pragma unroll 1
        for (; first + (UNROLL - 1) * sweep + PACK <= layout.length;
             first += layout.splits * UNROLL * sweep) {
            State leaves[UNROLL * PACK];
            #pragma unroll
            for (int u = 0; u < UNROLL; u++) {
                Index i = first + u * sweep;
                Pack<Element, PACK> pack;
                if (WIDE) pack = load<PACK>(row + layout.element(i));
                #pragma unroll
                for (int k = 0; k < PACK; k++) {
                    Element element = WIDE ? pack.at[k] : row[layout.element(i + k)];
                    leaves[u * PACK + k] = leaf(T(element), i + k);
                }
            }
            state = combine(state, fold_tree(leaves));
        }

        // Where the row ends part of the way through a turn: whole packs first, then elements.
        // The packs are all asked for before any is used, so that the thread waits only once.
        if (WIDE && first + PACK <= layout.length) {
            Pack<Element, PACK> packs[UNROLL - 1] = {};
            #pragma unroll
            for (int u = 0; u < UNROLL - 1; u++) {
                Index i = first + u * sweep;
                if (i + PACK <= layout.length) packs[u] = load<PACK>(row + layout.element(i));
            }
            #pragma unroll
            for (int u = 0; u < UNROLL - 1; u++) {
                if (first + PACK > layout.length) break;
                #pragma unroll
                for (int k = 0; k < PACK; k++) state = combine(state, leaf(T(packs[u].at[k]), first + k));
                first += sweep;
            }
        }
        #pragma unroll 1
        for (; first < layout.length; first += sweep) {
            #pragma unroll
            for (int k = 0; k < PACK; k++) {
                Index i = first + k;
                if (i < layout.length) state = combine(state, leaf(T(row[layout.element(i)]), i));
            }
        }
    }

    state = fold_lanes(state);
    bool holds_result = threadIdx.x == 0 && result < layout.results;
    if (layout.splits > 1) {
        if (holds_result) partial[result * layout.splits + split] = state;
{% if is_fixed %}
        return;
{% else %}
        if (!is_last_block(tickets + group, layout.splits)) return;
        state = fold_splits(partial, result, layout);
{% endif %}
    }
    if (holds_result) write(state, result, layout, {{ outputs | join(", ") }});
}
