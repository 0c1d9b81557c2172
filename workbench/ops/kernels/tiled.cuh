// A block does a tile of the last two dimensions. The results lie along its rows, but some inputs
// lie down its columns, where a warp would use one element of each sector that it fetched. Those
// are read down the columns into shared memory, and taken from there along the rows.
constexpr int THREADS = {{ threads }}, ROWS = {{ tile.rows }}, COLUMNS = {{ tile.columns }};

struct Layout {
    Dims<DIMS> tiles;  // The sizes, with the last two counted in tiles.
    Index rows, columns;
    Dims<DIMS> {% for x in operands %}{{ x.name }}_strides{{ ";" if loop.last else ", " }}{% endfor %}

};

// A thread's share of a tile that is read in `LINES` lines of `LENGTH`, N elements at a time.
// All are powers of two.
template <int LINES, int LENGTH, int N>
struct Share {
    static constexpr int SWEEP = THREADS * N, TURNS = LINES * LENGTH / SWEEP;
    __device__ static Index line(int turn) { return threadIdx.x * N / LENGTH + turn * SWEEP / LENGTH; }
    __device__ static Index place(int turn) { return threadIdx.x * N % LENGTH + turn * SWEEP % LENGTH; }
};

// One input's tile, on its way through a thread's registers into shared memory.
template <typename T, int N>
struct Crossing {
    using Down = Share<COLUMNS, ROWS, N>;
    // The padding moves each column on by one bank.
    using Tile = T[COLUMNS][ROWS + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
    Pack<T, N> packs[Down::TURNS] = {};

    __device__ Crossing(const T* corner, Dims<DIMS> strides, Index rows, Index columns) {
        #pragma unroll
        for (int turn = 0; turn < Down::TURNS; turn++) {
            Index row = Down::place(turn), column = Down::line(turn);
            if (row >= rows || column >= columns) continue;
            packs[turn] = load<N>(corner + (row * strides.of[DIMS - 2] + column * strides.of[DIMS - 1]));
        }
    }

    __device__ void put(Tile& tile) const {
        #pragma unroll
        for (int turn = 0; turn < Down::TURNS; turn++) {
            #pragma unroll
            for (int k = 0; k < N; k++) tile[Down::line(turn)][Down::place(turn) + k] = packs[turn].at[k];
        }
    }
};

__global__ void __launch_bounds__(THREADS) fused(
    {{ parameters() | trim }}
{% if draws %}
    const unsigned long long* drawn_seed, unsigned long long seed, unsigned long long draw,
{% endif %}
    Layout layout) {
{% if draws %}
    Stream stream = {drawn_seed ? *drawn_seed : seed, draw};
{% endif %}
    using Along = Share<ROWS, COLUMNS, PACK>;
    Dims<DIMS> corner = unravel(Index(blockIdx.x), layout.tiles);
    corner.of[DIMS - 2] *= ROWS;
    corner.of[DIMS - 1] *= COLUMNS;
    // What is left of the tensors from here on. It is less than a tile at their edges.
    Index rows = layout.rows - corner.of[DIMS - 2], columns = layout.columns - corner.of[DIMS - 1];
    auto is_inside = [&](int turn) { return Along::line(turn) < rows && Along::place(turn) < columns; };
    auto step = [&](Dims<DIMS> strides) { return strides.of[DIMS - 1]; };
    auto first = [&](Dims<DIMS> strides, int turn) {
        return offset(corner, strides) + Along::line(turn) * strides.of[DIMS - 2] + Along::place(turn) * step(strides);
    };

    // Every load is asked for before any is waited for.
{% for x in inputs if x.crossing_pack %}
    Crossing<{{ x.ctype }}, {{ x.crossing_pack }}> {{ x.name }}_crossing(
        {{ x.name }}_data + offset(corner, layout.{{ x.name }}_strides), layout.{{ x.name }}_strides, rows, columns);
{% endfor %}
{% for x in inputs if not x.crossing_pack %}
    Pack<{{ x.ctype }}, PACK> {{ x.name }}_packs[Along::TURNS] = {};
    #pragma unroll
    for (int turn = 0; turn < Along::TURNS; turn++) {
        if (!is_inside(turn)) continue;
        {{ x.name }}_packs[turn] = load<PACK, {{ x.is_wide | lower }}>({{ x.name }}_data + first(layout.{{ x.name }}_strides, turn), step(layout.{{ x.name }}_strides));
    }
{% endfor %}
{% for x in inputs if x.crossing_pack %}
    __shared__ decltype({{ x.name }}_crossing)::Tile {{ x.name }}_tile;
    {{ x.name }}_crossing.put({{ x.name }}_tile);
{% endfor %}
    __syncthreads();

    #pragma unroll
    for (int turn = 0; turn < Along::TURNS; turn++) {
        if (!is_inside(turn)) continue;
{% for x in draws %}
        auto {{ x.name }}_pack = uniform<PACK, {{ x.is_wide | lower }}>(
            {stream.seed, stream.draw + {{ loop.index0 }}}, first(layout.{{ x.name }}_strides, turn), step(layout.{{ x.name }}_strides));
{% endfor %}
{% for y in outputs %}
        Pack<{{ y.ctype }}, PACK> {{ y.name }}_pack;
{% endfor %}
        #pragma unroll
        for (int k = 0; k < PACK; k++) {
            formula({% for x in inputs %}{{ x.name }}{{ "_tile[Along::place(turn) + k][Along::line(turn)]" if x.crossing_pack else "_packs[turn].at[k]" }}, {% endfor %}{% for x in draws %}{{ x.name }}_pack.at[k], {% endfor %}{% for x in scalars %}{{ x.name }}_value, {% endfor %}{% for y in outputs %}{{ y.name }}_pack.at[k]{{ ", " if not loop.last }}{% endfor %});
        }
{% for y in outputs %}
        store<PACK, {{ y.is_wide | lower }}>({{ y.name }}_pack, {{ y.name }}_data + first(layout.{{ y.name }}_strides, turn), step(layout.{{ y.name }}_strides));
{% endfor %}
    }
}
