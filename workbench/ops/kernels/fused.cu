{# Filled in for each expression. `operands` are the tensors, and each rand() as if it were one. #}
{% macro parameters() %}
{% for x in inputs %}const {{ x.ctype }}* {{ x.name }}_data, {% endfor %}
{% for x in scalars %}{{ x.ctype }} {{ x.name }}_value, {% endfor %}
{% for y in outputs %}{{ y.ctype }}* {{ y.name }}_data, {% endfor %}
{% endmacro %}
using Index = {{ index }};
constexpr int DIMS = {{ dims }};  // After merging the dimensions that memory does not tell apart.
constexpr int PACK = {{ pack }};  // Elements for each thread.
{% if not tile %}
constexpr bool ADJACENT = {{ adjacent | lower }};  // Whether those are neighbours in their row.
{% endif %}

{% for text in helpers %}
{{ text }}

{% endfor %}
// The expression, for one element. Everything between the loads and the stores stays in registers.
__device__ void formula({{ formula.parameters | join(", ") }}) {
{% for line in formula.lines %}
    {{ line }}
{% endfor %}
}

{% include "packs.cuh" %}

{% include "strides.cuh" %}

{% if draws %}
{% include "philox.cuh" %}

{% endif %}
{% include "tiled.cuh" if tile else "rowwise.cuh" %}
