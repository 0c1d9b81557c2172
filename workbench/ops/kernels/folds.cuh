// Each result folds `length` elements, and that work is shared among `splits` blocks.
struct Layout {
    Dims<KEPT_DIMS> kept_sizes, kept_strides;
    Dims<FOLDED_DIMS> folded_sizes, folded_strides;
    Dims<OUT_DIMS> out_sizes, out_strides;
    Index results, length, splits;
    Index misalignment;  // The elements between the start of a pack and that of the input.

    __device__ Index start_of(Index result) const {
        return offset(unravel(result, kept_sizes), kept_strides);
    }
    __device__ Index element(Index i) const {
        return offset(unravel(i, folded_sizes), folded_strides);
    }
};

// Folds neighbours in pairs, then the pairs in pairs. That loses less to rounding than a running
// total does, and the steps of one level need not wait for each other.
template <int N>
__device__ State fold_tree(State (&states)[N]) {
    #pragma unroll
    for (int gap = 1; gap < N; gap *= 2) {
        #pragma unroll
        for (int k = 0; k + gap < N; k += 2 * gap) states[k] = combine(states[k], states[k + gap]);
    }
    return states[0];
}

// A shuffle moves 32 bits, so a state goes word by word.
__device__ State shuffle_xor(State state, int lane_mask) {
    unsigned words[(sizeof(State) + 3) / 4] = {};
    memcpy(words, &state, sizeof(State));
    #pragma unroll
    for (unsigned& word : words) word = __shfl_xor_sync(0xffffffff, word, lane_mask);
    memcpy(&state, words, sizeof(State));
    return state;
}

// At each step a lane swaps with the lane whose number differs in one bit. Every lane of a group
// has such a partner only if the group's width is a power of two.
__device__ State butterfly(State state, int width) {
    for (int bit = 1; bit < width; bit *= 2) state = combine(state, shuffle_xor(state, bit));
    return state;
}

// Folds the states of the threads that share threadIdx.y. The one with threadIdx.x == 0 gets it.
__device__ State fold_lanes(State state) {
    int width = blockDim.x;
    if (width <= 32) return butterfly(state, width);

    // Shuffles stay within a warp, so the warps meet in shared memory.
    __shared__ State of_warp[THREADS / 32];
    int warps = width / 32, lane = threadIdx.x % 32;
    State* of_row = of_warp + threadIdx.y * warps;
    state = butterfly(state, 32);
    if (lane == 0) of_row[threadIdx.x / 32] = state;
    __syncthreads();
    return butterfly(lane < warps ? of_row[lane] : identity(), warps);
}

{% if is_fixed or not by_columns %}
// Folds the states that the blocks have stored for a result, as `fold_lanes` does its threads'.
__device__ State fold_splits(const State* partial, Index result, const Layout& layout) {
    State state = identity();
    if (result < layout.results) {
        #pragma unroll 4
        for (Index split = threadIdx.x; split < layout.splits; split += blockDim.x) {
            state = combine(state, partial[result * layout.splits + split]);
        }
    }
    return fold_lanes(state);
}

{% endif %}
// `finish` may give several values, and each goes to a tensor of its own.
__device__ void write(State state, Index result, const Layout& layout{% for name in outputs %}, Result* {{ name }}{% endfor %}) {
    Index place = offset(unravel(result, layout.out_sizes), layout.out_strides);
{% if outputs | length == 1 %}
    out[place] = Result(finish(state, layout.length));
{% else %}
    auto [{% for name in outputs %}value{{ loop.index0 }}{{ ", " if not loop.last }}{% endfor %}] = finish(state, layout.length);
{% for name in outputs %}
    {{ name }}[place] = Result(value{{ loop.index0 }});
{% endfor %}
{% endif %}
}
