import copy
import math

import pytest
import torch
from support.fused import AWKWARD, IN_TORCH, eagerly
from torch import nn
from torch.autograd import forward_ad, grad, gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import workbench as wb
from workbench.ops import derivatives, operations

# Inside a backward pass, the fake GPU's tensors are CPU tensors again.
pytestmark = pytest.mark.real_gpu

OF_ONE = [
    name
    for name, op in operations.FUNCTIONS.items()
    if op.arity - len(op.defaults) == 1 and op.rule is not operations.PromotionRule.TEST
]
OF_SEVERAL = (
    "x + y, x - y, -x, x * y, x / y, x % y, abs(x) ** y, x ** 2, x ** 3, 2 ** y, x ** 0, x ** 1,"
    "minimum(x, y), maximum(x, y), atan2(x, y), clamp(x, y, z), where(x > 0, y, z), lerp(x, y, z)"
)
DROPOUT = "keep = rand() >= p; where(keep, x / (1 - p), 0), keep"


def leaves(*shapes, device="cpu", dtype=torch.float64):
    return [torch.randn(s, dtype=dtype, device=device, requires_grad=True) for s in shapes]


def assert_gradients_like_torch(expression, **inputs):
    wanted = [x for x in inputs.values() if torch.is_tensor(x) and x.requires_grad]
    ours, theirs = wb.fuse(expression)(**inputs), eagerly(expression, **inputs)
    incoming = [torch.randn_like(y) for y in (ours if isinstance(ours, tuple) else [ours])]
    found, expected = grad(ours, wanted, incoming), grad(theirs, wanted, incoming)
    assert_close(found, expected, equal_nan=True)


def each_on_its_own(names, inputs):
    """One kernel for them all, in which each function has an input to itself."""
    fused = wb.fuse(", ".join(f"{name}(x{k})" for k, name in enumerate(names)))
    return fused, [x.clone().requires_grad_() for x in inputs]


def test_every_operation_has_a_rule_for_each_operand():
    for operation in (*operations.FUNCTIONS.values(), *operations.OPERATORS.values()):
        step = derivatives.Node(operation=operation, operands=(None,) * operation.arity)
        assert len(derivatives._rules(step)) == operation.arity, operation.name


@pytest.mark.parametrize("part", range(3))
def test_gradcheck_of_every_function_of_one_argument(device, part):
    names = [name for name in OF_ONE if name not in ("half", "bfloat16", "float")][part::3]
    x = torch.tensor([0.15, 0.4, 0.85], dtype=torch.float64, device=device)
    fused, inputs = each_on_its_own(names, [x + (name == "acosh") for name in names])
    # With the results added up, one backward kernel serves every row of the Jacobian.
    assert gradcheck(lambda *xs: sum(fused(*xs)), inputs)


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_corners_and_extremes_are_as_in_torch(device, part):
    names = OF_ONE[part::4]
    x = torch.tensor([v for v in AWKWARD if math.isfinite(v)] + [3, -3], device=device).double()
    fused, inputs = each_on_its_own(names, [x] * len(names))
    found = grad([y.sum() for y in fused(*inputs)], inputs)
    for name, own, gradient in zip(names, inputs, found, strict=True):
        (expected,) = grad(IN_TORCH[name](own).sum(), own)
        assert_close(gradient, expected, equal_nan=True, msg=lambda text, name=name: name + text)


def test_gradcheck_of_every_operation_of_several(device):
    fused = wb.fuse(f"{OF_SEVERAL}, x // y, leaky_relu(x, y), elu(x, z)")
    weights = torch.rand(21, 1, dtype=torch.float64, device=device)
    inputs = leaves(12, 12, 12, device=device)
    assert gradcheck(lambda *xs: (weights * torch.stack(fused(*xs))).sum(0), inputs)


@pytest.mark.slow
@pytest.mark.parametrize("part", range(3))
def test_second_derivatives_of_every_function_of_one_argument(part):
    names = [name for name in OF_ONE if name not in ("half", "bfloat16", "float")][part::3]
    x = torch.tensor([0.15, 0.4, 0.85], dtype=torch.float64)
    fused, inputs = each_on_its_own(names, [x + (name == "acosh") for name in names])

    def second_derivatives(results):
        first = grad(sum(results).square().sum(), inputs, create_graph=True)
        return grad(sum(first).sum(), inputs, materialize_grads=True)

    expected = [IN_TORCH[name](own) for name, own in zip(names, inputs, strict=True)]
    assert_close(second_derivatives(fused(*inputs)), second_derivatives(expected))


@pytest.mark.slow
def test_second_derivatives_of_every_operation_of_several():
    text = f"{OF_SEVERAL}, leaky_relu(x, y), elu(x, z)"
    fused, weights = wb.fuse(text), torch.rand(20, 1, dtype=torch.float64)
    weighted = lambda *xs: (weights * torch.stack(fused(*xs))).sum(0)  # noqa: E731
    assert gradgradcheck(weighted, leaves(12, 12, 12), fast_mode=True)


def test_a_rule_makes_no_nan_of_its_own():
    x = torch.tensor([0.0, 200.0], requires_grad=True)
    y = wb.fuse("x ** p + elu(x - 1) + atan2(x, 0)")(x=x, p=0)
    (first,) = grad(y.sum(), x, create_graph=True)
    assert_close(first, torch.tensor([1 / math.e, 1]))
    assert_close(grad(first.sum(), x)[0], torch.tensor([1 / math.e, 0]))


def test_nan_comes_back_through_the_untaken_branch_as_in_torch():
    x = torch.tensor([-1.0, 0.0, 2.0], requires_grad=True)
    assert_gradients_like_torch("where(x > 0, sqrt(x), 0)", x=x)
    assert_gradients_like_torch("where(x > 0, sqrt(where(x > 0, x, 1)), 0)", x=x)


def test_ties_and_zeros_are_as_in_torch(device):
    values = torch.tensor([-1.0, 0.0, 1.0, 2.0], device=device)
    x, y, z = (v.clone().requires_grad_() for v in torch.cartesian_prod(*[values] * 3).T)
    assert_gradients_like_torch("minimum(x, y), maximum(x, z), clamp(x, y, z)", x=x, y=y, z=z)
    assert_gradients_like_torch("x ** y", x=x, y=y)


@pytest.mark.parametrize(
    "shapes", [((3, 4), (4,)), ((3, 1), (1, 4)), ((2, 3, 2), ()), ((1, 3), (3,)), ((0, 3), (3,))]
)
def test_gradcheck_with_broadcasting_numbers_and_several_results(device, shapes):
    fused = wb.fuse("t = x * w; tanh(t) * (1 - a), t + w ** n")
    assert gradcheck(lambda x, w: fused(x=x, w=w, a=0.3, n=3), leaves(*shapes, device=device))


def test_second_derivatives(device):
    fused = wb.fuse("gelu(x + b) * x ** 3 + b")
    assert gradgradcheck(fused, leaves((2, 3), 3, device=device))


def test_integers_bools_and_numbers_beside_the_floats(device):
    (x,) = leaves(6, device=device)
    n = torch.tensor([1, 2, 3, 20, 100, 200], dtype=torch.uint8, device=device)
    fused = wb.fuse("n ** x + atan2(x, n) + lerp(n, m, x) + x * (n > 2) + a ** x + x ** (n % 3)")
    assert gradcheck(lambda x: fused(x=x.tanh(), n=n, m=n.flip(0), a=2.5), [x])
    (gradient,) = grad(wb.fuse("a ** x")(a=0, x=x.abs()).sum(), x)
    assert not gradient.any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_types_are_differentiated_in_float32(device, dtype):
    x, b = leaves((300, 16), 16, device=device, dtype=dtype)
    (scale,) = leaves((), device=device, dtype=torch.float32)
    incoming, text = torch.randn_like(x), "gelu_tanh(x + b) * scale"
    found = grad(wb.fuse(text)(x, b, scale), (x, b, scale), incoming)
    exact = eagerly(text, x=x.double(), b=b.double(), scale=scale.double())
    expected = grad(exact, (x, b, scale), incoming.double())
    assert_close(found[0], expected[0])
    assert (found[1] - expected[1]).norm() < torch.finfo(dtype).eps * expected[1].norm()
    assert_close(found[2], expected[2], rtol=1e-4, atol=1e-4)


def test_a_permuted_input_and_a_gradient_with_any_strides(device):
    x, b = leaves((40, 64), (64, 40), device=device, dtype=torch.float32)
    for spread in (torch.sum, lambda y: y.T.contiguous().square().sum(), lambda y: y[::2].mean()):
        found = grad(spread(wb.fuse("sin(x) * b")(x, b.T)), (x, b))
        assert_close(found, grad(spread(x.sin() * b.T), (x, b)))


@pytest.mark.parametrize(
    "following",
    [
        lambda y: functional.embedding(torch.tensor([1, 1]), y, sparse=True),
        torch.sgn,
        lambda y: torch.complex(y.detach(), y).conj() * 1j,
    ],
    ids=["sparse", "zeros with no memory", "negated"],
)
def test_a_gradient_that_is_no_ordinary_tensor(following):
    (x,) = leaves((3, 4))
    (found,) = grad(following(wb.fuse("x * x")(x)).sum().real, x)
    assert_close(found, grad(following(x * x).sum().real, x)[0].to_dense())


def test_one_tensor_as_two_inputs_and_a_result_changed_in_place():
    (x,) = leaves(4)
    y = wb.fuse("exp(a) * b")(x, x).mul_(2)
    assert_close(grad(y.sum(), x)[0], 2 * x.exp() * (x + 1))


def test_under_autocast_each_input_gets_a_gradient_of_its_own_dtype():
    x, w, b = leaves((3, 4), (4, 4), 4, dtype=torch.float32)
    with torch.autocast("cpu"):
        ours, theirs = wb.fuse("gelu(h + b)")(x @ w, b), functional.gelu(x @ w + b)
    assert_close(ours, theirs)
    assert_close(grad(ours.sum(), (x, b)), grad(theirs.sum(), (x, b)), rtol=0.01, atol=0.01)


def test_the_backward_pass_is_one_clean_kernel_and_a_sum_for_the_bias():
    x, b, skip = leaves((64, 32), 32, (64, 32), dtype=torch.float32)
    fused = wb.fuse("gelu_tanh(x + b) + skip")
    y = fused(x, b, skip)
    report = wb.inspect(lambda g: grad(y, (x, b, skip), g, retain_graph=True), torch.randn(64, 32))
    assert not report.findings and len(report.launches) == 2
    # x and b share a gradient, and that of skip is the incoming one.
    assert report.launches[0].counters.global_store_requests == 64 * 32 // (4 * 32)
    assert "grad" in fused.backward_source and "grad" not in fused.source


def test_it_keeps_only_the_inputs_that_it_needs():
    def saved_by(text, *inputs):
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x), lambda _: None):
            wb.fuse(text)(*inputs)
        return list(map(id, saved))

    x, y = leaves(4, 4)
    assert saved_by("exp(sin(x) * 2) + y", x, y) == [id(x)]
    assert saved_by("x * y", x, fixed := y.detach()) == [id(fixed)]
    assert saved_by(DROPOUT, 0.5, x) == []


def test_inputs_that_share_a_gradient_get_their_own_copies(device):
    x, y = leaves(4, 4, device=device)
    for _ in range(2):
        wb.fuse("(x + y) * 3")(x, y).sum().backward()
    assert x.grad.tolist() == y.grad.tolist() == [6] * 4


def test_what_has_no_gradient_is_as_in_torch(device):
    x, y = leaves(4, 4, device=device)
    fused = wb.fuse("floor(x), x > 0, z * 2, y if x > 0 else 0")
    stepped, test, other, chosen = fused(x=x, y=y, z=y.detach())
    assert not test.requires_grad and not other.requires_grad
    zeros, unused = grad(stepped.sum(), (x, y), allow_unused=True, retain_graph=True)
    assert zeros.tolist() == [0] * 4 and unused is None
    assert grad(chosen.sum(), (x, y), allow_unused=True)[0] is None
    assert not wb.fuse("x > 0")(x).requires_grad
    with torch.no_grad():
        assert not wb.fuse("x + 1")(x).requires_grad


def test_dropout_goes_back_through_the_same_mask(device):
    (x,) = leaves((37, 50), device=device, dtype=torch.float32)
    y, keep = wb.fuse(DROPOUT)(x=x.T, p=0.25)
    _, other = wb.fuse(DROPOUT)(x=x.T, p=0.25)
    incoming = torch.randn(50, 37, device=device)
    for _ in range(2):
        assert_close(grad(y, x, incoming, retain_graph=True)[0].T, incoming * keep / 0.75)
    assert not torch.equal(keep, other)


def test_gradcheck_where_only_the_second_rand_matters(device):
    def seeded(x):
        torch.manual_seed(5)
        return wb.fuse("rand() + x * x * rand()")(x)

    inputs = leaves(7, device=device)
    assert gradcheck(seeded, inputs) and gradgradcheck(seeded, inputs)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_draws_the_same_mask_again(device, reentrant):
    (x,) = leaves(200, device=device)
    y = checkpoint(lambda x: wb.fuse(DROPOUT)(x=x, p=0.5)[0].square(), x, use_reentrant=reentrant)
    y.sum().backward()
    assert_close(x.grad, 8 * x * (y != 0))


def test_an_input_may_be_called_grad():
    assert gradcheck(wb.fuse("grad * grad_2"), leaves(3, 3))


def test_a_single_number_on_the_cpu_gets_its_gradient(device):
    (scale,) = leaves(())
    wb.fuse("x * scale")(torch.ones(5, dtype=torch.float64, device=device), scale).sum().backward()
    assert scale.grad == 5


def test_an_input_that_has_changed_since_is_refused():
    x = leaves(4)[0] * 1
    y = wb.fuse("x * x")(x)
    with torch.no_grad():
        wb.fuse("x + 1")(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_forward_mode_and_torch_func_are_refused():
    fused, x = wb.fuse("x * x"), torch.ones(3)
    with forward_ad.dual_level():
        assert fused(x).sum() == 3
        with pytest.raises(wb.WorkbenchError, match="no forward-mode derivative"):
            fused(forward_ad.make_dual(x, x))
    for transformed in (torch.func.grad(lambda x: fused(x).sum()), torch.func.vmap(fused)):
        with pytest.raises(wb.WorkbenchError, match="no memory of its own"):
            transformed(x)


def test_its_source_is_whole_before_any_call():
    source = wb.fuse("tanh(first) * second").backward_source
    assert "square(" in source and wb.compile(source).fused.local_bytes == 0
    assert "needs no kernel" in wb.fuse("first + second").backward_source
    assert "run a backward pass first" in wb.fuse("first ^ second").backward_source


def test_a_repeated_backward_pass_plans_nothing(device, nothing_compiles):
    x, b = leaves((8, 8), 8, device=device)
    first = grad(wb.fuse("relu(x + b)")(x, b).sum(), (x, b))
    nothing_compiles()
    assert_close(grad(wb.fuse("relu(x + b)")(x, b).sum(), (x, b)), first)


class GatedNetwork(nn.Module):
    GATE = "silu(gate + bias) * value * scale + 0.1 * value"
    LOSS = "softplus(score) - label * score"

    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(2, 32), nn.Linear(16, 1)
        self.bias, self.scale = nn.Parameter(torch.zeros(16)), nn.Parameter(torch.tensor(1.0))

    def forward(self, evaluate, points, labels):
        gate, value = self.up(points).chunk(2, dim=-1)
        hidden = evaluate(self.GATE, gate=gate, bias=self.bias, value=value, scale=self.scale)
        return evaluate(self.LOSS, score=self.down(hidden)[:, 0], label=labels).mean()


def test_a_model_trains_as_it_does_with_torchs_operators(device):
    points = torch.randn(128, 2, device=device)
    labels, start = points.prod(1) > 0, GatedNetwork().to(device)

    def train(evaluate):
        model, losses = copy.deepcopy(start), []
        optimizer = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.8)
        for _ in range(40):
            optimizer.zero_grad()
            losses.append(model(evaluate, points, labels))
            losses[-1].backward()
            optimizer.step()
        return torch.stack(losses), model.state_dict()

    losses, weights = train(lambda text, **inputs: wb.fuse(text)(**inputs))
    assert losses[-1] < losses[0] / 4
    assert_close((losses, weights), train(eagerly), rtol=1e-3, atol=1e-4)


@pytest.mark.slow
def test_gradients_flow_under_torch_compile(device):
    fused, (x,) = wb.fuse("x * x"), leaves(5, device=device)
    compiled = torch.compile(lambda x: (fused(x * 2) * 3).sum(), backend="aot_eager")
    assert_close(grad(compiled(x), x)[0], 24 * x)


@pytest.mark.gpu
def test_each_replay_of_a_graph_goes_back_through_its_own_mask():
    def step():
        y = wb.fuse("(x + b) * (rand() < 0.5)")(x, b)
        return y.detach(), *grad(y.sum(), (x, b))

    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(side):
        x, b = leaves((4096, 64), 64, device="cuda")
        step()
    with torch.cuda.graph(graph, stream=side):
        y, of_x, of_b = step()
    masks = []
    for _ in range(2):
        graph.replay()
        masks.append(y != 0)
        assert torch.equal(of_x, masks[-1].double()) and torch.equal(of_b, of_x.sum(0))
    assert not torch.equal(*masks)
