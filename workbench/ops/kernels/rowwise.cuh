struct Layout {
    Dims<DIMS> packs;  // The sizes, with the last counted in packs.
    Index columns;     // The last size, in elements.
    Dims<DIMS> {% for x in operands %}{{ x.name }}_strides{{ ";" if loop.last else ", " }}{% endfor %}

};

// Does N elements of one row, `gap` columns apart.
template <int N>
__device__ void apply(
    {{ parameters() | trim }}
    {{ "Stream stream, " if draws }}const Layout& layout, Dims<DIMS> position, Index gap) {
    auto first = [&](Dims<DIMS> strides) { return offset(position, strides); };
    auto step = [&](Dims<DIMS> strides) { return gap * strides.of[DIMS - 1]; };
{% for x in inputs %}
    auto {{ x.name }}_pack = load<N, {{ x.is_wide | lower }}>({{ x.name }}_data + first(layout.{{ x.name }}_strides), step(layout.{{ x.name }}_strides));
{% endfor %}
{% for x in draws %}
    auto {{ x.name }}_pack = uniform<N, {{ x.is_wide | lower }}>(
        {stream.seed, stream.draw + {{ loop.index0 }}}, first(layout.{{ x.name }}_strides), step(layout.{{ x.name }}_strides));
{% endfor %}
{% for y in outputs %}
    Pack<{{ y.ctype }}, N> {{ y.name }}_pack;
{% endfor %}
    #pragma unroll
    for (int k = 0; k < N; k++) {
        formula({% for x in inputs + draws %}{{ x.name }}_pack.at[k], {% endfor %}{% for x in scalars %}{{ x.name }}_value, {% endfor %}{% for y in outputs %}{{ y.name }}_pack.at[k]{{ ", " if not loop.last }}{% endfor %});
    }
{% for y in outputs %}
    store<N, {{ y.is_wide | lower }}>({{ y.name }}_pack, {{ y.name }}_data + first(layout.{{ y.name }}_strides), step(layout.{{ y.name }}_strides));
{% endfor %}
}

{% set passed %}
{% for x in inputs %}{{ x.name }}_data, {% endfor %}
{% for x in scalars %}{{ x.name }}_value, {% endfor %}
{% for y in outputs %}{{ y.name }}_data, {% endfor %}
{{ "stream, " if draws }}layout, position, gap
{%- endset %}
__global__ void __launch_bounds__({{ threads }}) fused(
    {{ parameters() | trim }}
{% if draws %}
    const unsigned long long* drawn_seed, unsigned long long seed, unsigned long long draw,
{% endif %}
    Index count, Layout layout) {
{% if draws %}
    Stream stream = {drawn_seed ? *drawn_seed : seed, draw};
{% endif %}
    // Where a pack cannot be stored in one piece, its elements are spread along the row instead,
    // so that the threads of a warp still touch neighbouring addresses.
    Index gap = ADJACENT ? 1 : layout.packs.of[DIMS - 1];
    Index threads = Index(gridDim.x) * blockDim.x;
    for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += threads) {
        Dims<DIMS> position = unravel(i, layout.packs);
        Index& column = position.of[DIMS - 1];
        if (ADJACENT) column *= PACK;
        if (column + (PACK - 1) * gap < layout.columns) {
            apply<PACK>({{ passed }});
        } else {  // The row ends before the pack does.
            #pragma unroll 1
            for (; column < layout.columns; column += gap) apply<1>({{ passed }});
        }
    }
}
