using Element = {{ element }};
using T = {{ accumulator }};  // What the arithmetic is done in.
using Result = {{ result }};
using Index = {{ index }};
constexpr int KEPT_DIMS = {{ kept_dims }}, FOLDED_DIMS = {{ folded_dims }}, OUT_DIMS = {{ out_dims }};
constexpr int THREADS = {{ threads }};
constexpr int PACK = {{ pack }}, UNROLL = {{ unroll }};  // A thread takes UNROLL packs at a time.
constexpr bool WIDE = {{ is_wide | lower }};  // Whether a pack can be loaded in one piece.
{% if "LOWEST" in trait or "HIGHEST" in trait %}
constexpr T LOWEST = {{ limits[0] }}, HIGHEST = {{ limits[1] }};
{% endif %}
{% if correction is not none %}
constexpr double CORRECTION = {{ correction }};
{% endif %}

// ---- What is reduced.

{{ trait }}

// ---- How. From here on only the trait's four functions are used.

{% include "packs.cuh" %}

{% include "strides.cuh" %}

{% include "folds.cuh" %}

{% if not is_fixed %}
{% include "tickets.cuh" %}

{% endif %}
{% include "columns.cuh" if by_columns else "rows.cuh" %}
{% if is_fixed %}

{% include "merge.cuh" %}
{% endif %}
