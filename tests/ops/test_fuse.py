import copy
import itertools
import math
import pickle
import re

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fused import AWKWARD, IN_TORCH, eagerly
from torch.nn import functional
from torch.testing import assert_close

import workbench as wb
from workbench.ops import elementwise, layouts, operands, operations, promotion
from workbench.ops.sources import THREADS

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def assert_like_torch(expression, reference=None, **inputs):
    expected = eagerly(reference or expression, **inputs)
    assert_close(wb.fuse(expression)(**inputs), expected, equal_nan=True)


def test_the_example(device):
    x = torch.randn(1001, device=device)
    assert_close(wb.fuse("x * x + x + 5")(x=x), x * x + x + 5)


def test_check_passes_it_and_inspect_finds_one_clean_launch():
    fused = wb.fuse("a * x + y")
    inputs = lambda n: (2.5, torch.randn(n), torch.randn(n))  # noqa: E731
    result = wb.check(fused, lambda a, x, y: a * x + y, inputs)
    assert result and not result.findings and not result.notes
    report = wb.inspect(fused, *inputs(4096))
    assert not report.findings and len(report.launches) == 1
    assert report.counters.global_load_requests == 2 * 4096 // (4 * 32)
    assert report.counters.global_load_efficiency == report.counters.global_store_efficiency == 1


@pytest.mark.slow
@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("half_of_them", [0, 1])
def test_every_function_of_one_argument(device, dtype, half_of_them):
    names = [name for name, op in operations.FUNCTIONS.items() if op.arity - len(op.defaults) == 1]
    names = names[half_of_them::2]
    x = torch.cat([torch.randn(100) * 2, torch.tensor(AWKWARD)]).to(device, dtype)
    results = wb.fuse(", ".join(f"{name}(x)" for name in names))(x)
    for name, result in zip(names, results, strict=True):
        expected = IN_TORCH[name](x.double()).to(IN_TORCH[name](x).dtype)
        assert_close(
            result, expected, equal_nan=True, msg=lambda text, name=name: f"{name}: {text}"
        )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_every_operation_of_several(device, dtype):
    x, y = torch.cartesian_prod(*[torch.tensor(AWKWARD, dtype=dtype, device=device)] * 2).T
    assert_like_torch(
        "x + y, x - y, x * y, x / y, x // y, x % y, x ** y, x < y, x <= y, x > y, x >= y, x == y, x != y,"
        "min(x, y), max(x, y), atan2(x, y), clamp(x, -y, y), where(x > 0, x, y), leaky_relu(x, 0.2),"
        "x ** 2, x ** 3, x ** -1, x ** -2, abs(x) ** 0.5, abs(x) ** -0.5, 2 ** x, elu(x, 2.0)",
        x=x,
        y=y,
    )
    x, y, w = torch.randn(3, 50, dtype=dtype, device=device)
    assert_like_torch("lerp(x, y, w)", x=x, y=y, w=w)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int32, torch.int64])
def test_integers_wrap_and_round_as_in_torch(device, dtype):
    limits = torch.iinfo(dtype)
    values = torch.tensor([1, 2, 3, 7, -7, -2, 100, limits.max, limits.min + 1]).to(device, dtype)
    x, y = torch.cartesian_prod(values, values).T
    assert_like_torch(
        "x + y, x - y, x * y, -x, x // y, x % y, x / y, x & y, x | y, x ^ y, ~x, abs(x), sign(x),"
        "x * x > y, (x + y) // 2, (x * y) * 0.5, x ** 3, square(x), min(x * y, x), floor(x + y) + 0.5,"
        "relu(x), isnan(x), x + 100 < y, where(x * y != 0, x, 5), sqrt(abs(x))",
        x=x,
        y=y,
    )


def test_logic_in_pythons_words(device):
    x, y = torch.randn(2, 99, device=device)
    assert_like_torch(
        "0 < x < y, x > 0 and y > 0, x > 0 or not y > 0, x if x > y else -y, ~(x > 0), (x > 0) + (y > 0)",
        "(0 < x) & (x < y), (x > 0) & (y > 0), (x > 0) | ~(y > 0), where(x > y, x, -y), ~(x > 0), (x > 0) + (y > 0)",
        x=x,
        y=y,
    )


def test_parentheses_survive():
    x, y, z = torch.rand(3, 20, dtype=torch.float64) + 1
    assert_like_torch(
        "x - (y - z), x / (y * z), x / (y / z), (x + y) * z, -(x + y), --x, x - -1, -x ** 2, (-x) ** 2,"
        "1 / reciprocal(x + y), z / (x + y) ** -1, where(x > y, x, y) * z, x * (y > z), (x > y) == (y > z)",
        x=x,
        y=y,
        z=z,
    )


def test_promotion_is_torchs():
    samples = [True, 2, 2.5]
    samples += [torch.ones(shape, dtype=d) for d in operands.DTYPES for shape in ((), (1,))]

    def kind(value):
        if not torch.is_tensor(value):
            return promotion.kind_of_number(type(value))
        rank = promotion.PromotionRank.TENSOR if value.dim() else promotion.PromotionRank.ZERO_DIM
        return promotion.OperandType(value.dtype, rank)

    for a, b in itertools.product(samples, samples[3:]):
        for name, function in (("min", torch.mul), ("atan2", torch.div)):
            _, result = promotion.apply_rule(operations.FUNCTIONS[name], [kind(a), kind(b)])
            assert result.dtype == function(b, a).dtype, (name, a, b)


def test_mixed_dtypes(device):
    h, d = torch.randn(40, device=device).half(), torch.randn(40, device=device).double()
    i, z = torch.arange(40, device=device), torch.tensor(1.5, dtype=torch.float64, device=device)
    h[0] = 0.1
    assert_like_torch(
        "h * 2.5, h + i, h * z, h + d, i * 0.5, i + 1, i * z, where(h > 0, 1.0, 0), h == 0.1, h * bfloat16(h)",
        h=h,
        d=d,
        i=i,
        z=z,
    )


def test_half_types_are_rounded_once(device):
    x = torch.full((8,), 300.0, dtype=torch.float16, device=device)
    assert_close(wb.fuse("x * x / 300")(x), x, rtol=0, atol=0)


def test_numbers_keep_pythons_precision_and_meaning(device):
    x = torch.ones(5, device=device)
    fused = wb.fuse("x * (1 - beta ** step)")
    assert_close(fused(x=x, beta=0.9999, step=1), x * 1e-4, rtol=1e-7, atol=0)
    assert "double" not in fused.source
    assert wb.fuse("x * a")(x, 1e300).isinf().all()
    whole = torch.ones(5, dtype=torch.int64, device=device)
    assert wb.fuse("x + a")(whole, 2**60)[0] == 2**60 + 1
    assert wb.fuse("x * 2 ** a")(whole, -1)[0] == 0.5
    assert_close(wb.fuse("x * sigmoid(a) * pi")(x, 0.0), x * math.pi / 2)
    with pytest.raises(wb.WorkbenchError, match=r"`/` has no answer for 1 and 0\.0"):
        wb.fuse("x * (1 / (1 - p))")(x, 1.0)


@pytest.mark.parametrize("p", [0, 0.25, 1.0, 2.5])
def test_logic_and_rounding_of_numbers_are_pythons(p):
    expression = (
        "i * (p or 1), i * (p and 3), i * (1 / (1 - p) if p < 1 else 0), i + (p and 1 / p),"
        "i + round(p), i + max(2, p), i * (not p), i & 2**63 - 1, i * (1 / 10**20)"
    )
    i = torch.arange(4)
    assert_close(
        wb.fuse(expression)(i=i, p=p), eval(expression, {}, {"i": i, "p": p}), atol=0, rtol=1e-6
    )


@pytest.mark.parametrize(
    "expression", ["clamp(x, 0, n)", "min(x, n)", "max(n, x)", "where(x > n, n, x)", "x ** n"]
)
def test_a_number_that_does_not_fit_is_refused(expression):
    x = torch.tensor([0, 5, 200], dtype=torch.uint8)
    assert wb.fuse(expression)(x=x, n=255).dtype == torch.uint8
    with pytest.raises(wb.WorkbenchError, match="holds 0 to 255, but was given 256"):
        wb.fuse(expression)(x=x, n=256)
    with pytest.raises(wb.WorkbenchError, match="holds 0 to 255, but was given -1"):
        wb.fuse(f"n = -1; {expression}")(x=x)


def test_half_types_are_rounded_before_they_are_widened(device):
    x = torch.full((8,), 300.0, dtype=torch.float16, device=device)
    assert_like_torch("float(x * x), x * x > y", x=x, y=torch.full((8,), 1e6, device=device))


@pytest.mark.slow
@pytest.mark.real_gpu
def test_fuse_and_reduce_work_under_torch_compile(device):
    fused = wb.fuse("x + 1")
    compiled = torch.compile(lambda x: wb.reduce(fused(x * 2) * 3, "sum") + 1, backend="eager")
    for n in range(1, 12):
        assert compiled(torch.ones(n, device=device)) == 9 * n + 1


def test_the_default_dtype_is_followed():
    fused, i = wb.fuse("i / 3"), torch.arange(5)
    assert fused(i).dtype == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        assert_close(fused(i), i / 3)
    finally:
        torch.set_default_dtype(torch.float32)


@st.composite
def views(draw, shape):
    """Something that broadcasts to `shape`: permuted, with gaps, and starting anywhere."""
    own = [draw(st.sampled_from([size, size, size, 1])) for size in shape]
    order = draw(st.permutations(range(len(own))))
    start, gap, spare = (
        draw(st.integers(0, 1)),
        draw(st.sampled_from([1, 1, 2])),
        draw(st.sampled_from([0, 4])),
    )
    stored = [own[dim] for dim in order]
    whole = torch.randn(*stored[:-1], stored[-1] * gap + spare + start)
    view = whole[..., start : start + stored[-1] * gap : gap]
    return view.permute([order.index(dim) for dim in range(len(own))])


def on(device, view):
    whole = view._base.to(device) if view._base is not None else view.to(device)
    return whole.as_strided(view.shape, view.stride(), view.storage_offset())


@pytest.mark.slow
@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@settings(max_examples=40)
@given(data=st.data(), shape=st.lists(st.sampled_from([1, 3, 4, 8, 13]), min_size=1, max_size=3))
def test_any_strides_and_broadcast(where, data, shape):
    x, y = on(where, data.draw(views(shape))), on(where, data.draw(views(shape)))
    result = wb.fuse("x - 2 * y")(x, y)
    assert_close(result, x - 2 * y)
    out = on(where, data.draw(views(result.shape)))
    if out.shape == result.shape:
        expected = out._base.clone()
        expected.as_strided(out.shape, out.stride(), out.storage_offset()).copy_(result)
        assert wb.fuse("x - 2 * y")(x, y, out=out) is out
        assert torch.equal(out._base, expected)


def test_chunks_go_in_and_results_land_in_parts_of_one(device):
    both, into = torch.randn(6, 32, device=device), torch.zeros(6, 48, device=device)
    gate, value = both.chunk(2, dim=1)
    first, untouched, second = into.chunk(3, dim=1)
    fused = wb.fuse("s = silu(gate); s * value, s + value")
    report = wb.inspect(fused, gate, value, out=(first, second))
    assert not report.findings and report.counters.global_load_efficiency == 1
    assert "<N, false>" not in fused.source
    fused(gate=gate, value=value, out=(first, second))
    assert_close(first, functional.silu(gate) * value)
    assert_close(second, functional.silu(gate) + value)
    assert not untouched.any()
    assert fused(gate, value, out=(None, second))[0].is_contiguous()


def test_unaligned_tensors_still_coalesce():
    x, out = torch.randn(4097)[1:], torch.empty(4099)[3:]
    report = wb.inspect(wb.fuse("x + 1"), x, out=out)
    assert not report.findings
    assert (
        min(report.counters.global_load_efficiency, report.counters.global_store_efficiency) >= 0.8
    )


def test_channels_last_stays_so(device):
    x = torch.randn(2, 8, 3, 5, device=device).contiguous(memory_format=torch.channels_last)
    bias = torch.randn(8, 1, 1, device=device)
    result = wb.fuse("bias + x")(bias, x)
    assert_close(result, bias + x, check_stride=True)


def test_empty_and_single_elements(device):
    fused = wb.fuse("x + y")
    assert fused(torch.ones(0, 3, device=device), torch.ones(3, device=device)).shape == (0, 3)
    assert_close(fused(torch.tensor(2.0, device=device), 1), torch.tensor(3.0, device=device))
    assert fused(torch.ones(3, device=device), torch.tensor(2.0)).tolist() == [3, 3, 3]
    assert wb.fuse("7")(out=torch.empty(3, device=device)).tolist() == [7, 7, 7]


def test_in_place_and_overlapping(device):
    x = torch.arange(3000.0, device=device)
    expected, version = x + 1, x._version
    wb.fuse("x + 1")(x, out=x)
    assert torch.equal(x, expected) and x._version > version
    wb.fuse("x + 1")(x[:-1], out=x[1:])
    assert torch.equal(x[1:], expected[:-1] + 1)
    rows = torch.rand(40, 40, device=device)
    expected = rows - rows[0] + rows.T
    wb.fuse("x - first + flipped")(rows, rows[0], rows.T, out=rows)
    assert_close(rows, expected)


def test_a_capped_grid_loops(device, monkeypatch):
    monkeypatch.setattr(elementwise, "MOST_WAVES", 1)
    monkeypatch.setattr(elementwise, "resident_blocks", lambda *_: 2)
    x = torch.randn(7 * 4 * THREADS + 3, device=device)
    report = wb.inspect(wb.fuse("x + 1.25"), x)
    assert report.launches[0].grid == (2, 1, 1) and not report.findings
    assert_close(wb.fuse("x + 1.25")(x), x + 1.25)


@pytest.mark.real_gpu
def test_offsets_beyond_32_bits(device):
    x = torch.empty(2**32 + 64, dtype=torch.uint8, device=device).as_strided((2, 16), (2**32, 1))
    x.copy_(torch.arange(32).view(2, 16))
    fused = wb.fuse("x + 3")
    assert fused(x).flatten().tolist() == list(range(3, 35))
    assert "using Index = unsigned long long;" in fused.source
    assert layouts.index_type(2**31 - 1) == "unsigned int"


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_more_than_2_to_the_31_elements():
    x = torch.ones(2**31 + 5, dtype=torch.uint8, device="cuda")
    wb.fuse("x + x")(x, out=x)
    assert x.min() == x.max() == 2


def test_a_repeated_call_plans_nothing(device, nothing_compiles):
    wb.fuse("x * a")(x=torch.randn(50, device=device), a=1.5)
    nothing_compiles()
    x = torch.randn(50, device=device)
    assert_close(wb.fuse("x * a")(x=x, a=-3.0), x * -3.0)


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_streams_and_graphs():
    fused, x = wb.fuse("x * 2 + b"), torch.ones(8, 100, device="cuda")
    bias, graph = torch.ones(100, device="cuda"), torch.cuda.CUDAGraph()
    fused(x, bias)
    with torch.cuda.graph(graph):
        y = fused(x, bias)
    x.fill_(3)
    graph.replay()
    assert (y == 7).all()
    fused(x, on_the_cpu := torch.tensor(2.0))
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = fused(x, on_the_cpu)
    graph.replay()
    assert (y == 8).all()


def test_its_source_is_whole_and_readable():
    fused = wb.fuse("scaled = x * 0.1; relu(scaled) + scaled")
    assert "    float scaled = x * 0.1f;\n    out = relu(scaled) + scaled;" in fused.source
    assert "gelu" not in fused.source and "philox" not in fused.source
    assert re.search(r"ld\.global(\.nc)?\.v4", wb.compile(fused.source).fused.ptx)
    assert wb.compile(fused.source).fused.local_bytes == 0
    assert "int(left ^ right)" in wb.fuse("left ^ right").source


def test_any_name_is_safe(capsys):
    names = [
        "int",
        "exp",
        "NAN",
        "Index",
        "变量",
        "__half",
        "x_data",
        "x",
        "layout",
        "k",
        "self",
        "values",
        "out_2",
        "N",
    ]
    inputs = {name: torch.rand(4) for name in names[::2]} | dict.fromkeys(names[1::2], 0.5)
    expression = " + ".join(f"exp(x_data * {name})" for name in names)
    expected = sum(torch.exp(inputs["x_data"] * inputs[name]) for name in names)
    assert_close(wb.fuse(f"{expression}, k")(**inputs)[0], expected)
    assert "warning" not in capsys.readouterr().err


def test_it_can_be_copied_and_pickled():
    fused = wb.fuse("x + 1")
    fused(torch.ones(2))
    for twin in (copy.deepcopy(fused), pickle.loads(pickle.dumps(fused))):
        assert twin(torch.ones(2)).tolist() == [2, 2]


def test_a_gradient_that_out_loses_gets_one_note(capsys):
    operands.note_lost_gradient.cache_clear()
    x = torch.ones(3, requires_grad=True)
    with torch.no_grad():
        wb.fuse("x + 1")(x, out=x)
    assert "autograd" not in capsys.readouterr().err
    for _ in range(2):
        assert not wb.fuse("x + 1")(x, out=torch.empty(3)).requires_grad
    assert capsys.readouterr().err.count("no gradient will flow") == 1


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("__import__('os').system('touch pwned')", "`.system` is not known"),
        ("open('pwned', 'w')", "function `open` is not known"),
        ("torch.exp(x)", "as in exp(x)"),
        ("x * math.pi", "Write pi alone"),
        ("sigmiod(x)", "Did you mean `sigmoid`?"),
        ("x / sum(x)", "wb.reduce"),
        ("x[0]", "Slice the tensor first"),
        ("x @ y", "operator @"),
        ("x << 1", "operator <<"),
        ("x is y", "`is`"),
        ("x + 'a'", "`'a'` cannot be fused"),
        ("x + 1j", "`1j` cannot be fused"),
        ("[x]", "`[x]` cannot be fused"),
        ("exp(*x)", "`*x` cannot be fused"),
        ("lambda x: x", "`lambda`"),
        ("import os; x", "`import os` cannot be fused"),
        ("x += 1", "out="),
        ("y = x", "ends with an assignment"),
        ("x\n+ 1", "not used"),
        ("a, b = x, x; a", "one plain name"),
        ("(x, x), x", "a tuple"),
        ("()", "no result"),
        ("out + 1", "cannot be called `out`"),
        ("exp(x, 2)", "takes 1 argument, but got 2"),
        ("gelu(x, approximate='tanh')", "gelu_tanh"),
        ("rand(3)", "takes no arguments"),
        ("x > 0 ? x : 0", "could not read"),
        ("x）", "could not read"),
        ("x\0", "could not read"),
        ("\ud800", "could not read"),
        ("  ", "empty"),
        ("x + 9 ** 9 ** 9", "has no answer"),
        ("t = 9; " + "t = t * t; " * 99 + "x", "has no answer"),
        ("clamp(x, None, 1)", "min(x, high)"),
        ("x + 2 ** 64", "does not fit in 64 bits"),
        ("x + " * 300 + "x", "nested more than 200"),
        ("-" * 9000 + "x", "nested more than 200"),
        ("x + " * 3000 + "x", "the limit is 10000"),
        (", ".join(["x"] * 40), "32 in all"),
        (lambda x: x, "as text"),
    ],
    ids=lambda value: ascii(value)[:24] if isinstance(value, str) else "function",
)
def test_what_is_unknown_is_refused_by_name(expression, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wb.WorkbenchError, match=re.escape(words)):
        wb.fuse(expression)
    assert not list(tmp_path.iterdir())


def test_a_refusal_points_at_the_place():
    with pytest.raises(wb.WorkbenchError) as caught:
        wb.fuse("""
            é = x * x
            é + foo(x)
        """)
    *_, line, caret = str(caught.value).splitlines()
    assert line.endswith("2 | é + foo(x)") and caret.index("^") == line.index("foo")


ONES = torch.ones(4)


@pytest.mark.parametrize(
    ("expression", "values", "named", "words"),
    [
        ("x + y", [], {"x": ONES}, "nothing was given for y"),
        ("alpha * x", [], {"x": ONES, "alpah": 1}, "Did you mean alpha?"),
        ("x + y", [ONES], {"x": ONES}, "both by position and by name"),
        ("x + y", [ONES] * 3, {}, "got 3 arguments"),
        ("x + y", [ONES, torch.ones(3)], {}, "x is (4,) and y is (3,)"),
        ("x + y", [1, 2], {}, "nothing gives the result a shape"),
        ("x + y", [ONES, ONES.numpy()], {}, "torch.as_tensor"),
        ("x + y", [ONES, None], {}, "y must be a torch tensor or a real number"),
        ("x + y", [ONES, ONES.to_sparse()], {}, "sparse"),
        ("x + y", [ONES, ONES.cfloat()], {}, "complex64"),
        ("x + y", [ONES, ONES.to("meta")], {}, "one device"),
        ("x - y", [ONES.bool(), ONES.bool()], {}, "`-` does not work on bools"),
        ("x ** -1", [ONES.int()], {}, "x ** -1.0"),
        ("x + n", [ONES, 10**5000], {}, "does not fit in 64 bits"),
        ("x ^ 2", [ONES], {}, "For a power, write **"),
        ("x > 0 & x < 1", [ONES], {}, "in parentheses"),
        ("x", [ONES], {"out": torch.ones(1)}, "out has the shape (1,)"),
        ("x", [ONES], {"out": ONES.int()}, "does not go into an out of int32"),
        ("x", [ONES], {"out": torch.ones(1).expand(4)}, "race"),
        ("x", [ONES], {"out": torch.ones(4, requires_grad=True)}, "no_grad"),
        ("x", [ONES], {"out": 3}, "out must be a torch tensor"),
        ("x, x", [ONES], {"out": ONES}, "has 2 results, but out gives 1"),
        ("x, x", [ONES], {"out": (ONES, ONES)}, "share elements"),
    ],
)
def test_wrong_calls_say_why(expression, values, named, words):
    with pytest.raises(wb.WorkbenchError, match=re.escape(words)):
        wb.fuse(expression)(*values, **named)
    assert ONES.tolist() == [1] * 4
