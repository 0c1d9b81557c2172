"""Exercises spell out the formulas of torch's optimizers and gradients, and must agree with it."""

from functools import partial

import pytest
import torch
from support.paths import ROOT
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from workbench.grading.cases import Case
from workbench.grading.exercises import Exercise

EXERCISES = ROOT / "exercises"
STATE = ("momentum_buffer", "exp_avg", "exp_avg_sq", "max_exp_avg_sq")
OPTIONS = ("lr", "momentum", "nesterov", "eps", "weight_decay")


def step(kind, arguments, attributes=(), **options):
    """One step from the state in `arguments`, giving the parameter and that state."""
    param = nn.Parameter(arguments["param"])
    param.grad = arguments["grad"]
    options |= {name: arguments[name] for name in OPTIONS if name in arguments}
    if "beta1" in arguments:
        options["betas"] = (arguments["beta1"], arguments["beta2"])
    optimizer = kind([param], **options)
    vars(optimizer).update(attributes)
    names = [name for name in STATE if name in arguments]
    state = optimizer.state[param]
    state.update({name: arguments[name] for name in names})
    if "step" in arguments:  # torch holds the number of steps already taken.
        state["step"] = torch.tensor(arguments["step"] - 1.0)
    optimizer.step()
    return {"param": param.detach(), **{name: state[name] for name in names}}


def many_tensors(arguments):
    tensors = zip(
        *(arguments[name] for name in ("params", "grads", "momentum_buffers")), strict=True
    )
    steps = [
        step(torch.optim.SGD, arguments | {"param": param, "grad": grad, "momentum_buffer": buffer})
        for param, grad, buffer in tensors
    ]
    return {f"{name}s": [one[name] for one in steps] for name in ("param", "momentum_buffer")}


def clip_gradients(arguments):
    param = nn.Parameter(torch.zeros_like(arguments["grad"]))
    param.grad = arguments["grad"]
    norm = nn.utils.clip_grad_norm_(param, arguments["max_norm"])
    return {"grad": param.grad, "total": norm.square().reshape(1)}


def mixed_precision(arguments):
    # GradScaler hands a fused optimizer these two, and leaves the unscaling and skipping to it.
    scaler = {
        "grad_scale": torch.tensor(arguments["loss_scale"]),
        "found_inf": arguments["found_inf"][0],
    }
    widened = arguments | {"grad": arguments["grad"].float()}
    results = step(torch.optim.SGD, widened, scaler, fused=True)
    return results | {"param_half": results["param"].half()}


TORCH_STEPS = {
    "sgd": lambda arguments: step(torch.optim.SGD, arguments),
    "momentum": lambda arguments: step(torch.optim.SGD, arguments),
    "adam": lambda arguments: step(torch.optim.Adam, arguments),
    "adamw": lambda arguments: step(torch.optim.AdamW, arguments),
    "many_tensors": many_tensors,
    "amsgrad": lambda arguments: step(torch.optim.Adam, arguments, amsgrad=True),
    "clip_gradients": clip_gradients,
    "mixed_precision": mixed_precision,
    "bug_adam_step": lambda arguments: step(torch.optim.Adam, arguments),
}


@pytest.mark.parametrize("name", TORCH_STEPS)
def test_an_optimizer_reference_takes_the_step_that_torch_takes(name):
    exercise = Exercise(EXERCISES / name)
    for sizes in [*exercise.settings.sizes.checked, exercise.settings.sizes.counted]:
        case = Case(exercise, sizes, 0, 0)
        results = case.call_reference(case.arguments)
        expected = TORCH_STEPS[name](case.fresh_arguments())
        assert results.keys() == expected.keys()
        for key, wanted in expected.items():
            got = results[key]
            if isinstance(wanted, list):
                got, wanted = torch.cat(got), torch.cat(wanted)
            # Some cases have tiny gradients, which a fixed atol would let pass whatever they were.
            atol = 8 * torch.finfo(wanted.dtype).eps * float(wanted.abs().max())
            assert_close(got, wanted, rtol=1e-6, atol=atol, msg=f"{key} differs at {sizes}")


def cases_of(name):
    exercise = Exercise(EXERCISES / name)
    sizes = exercise.settings.sizes
    return [Case(exercise, these, 0, 0) for these in [*sizes.checked, sizes.counted]]


def widened(arguments):
    return {
        name: value.double() if torch.is_tensor(value) and value.is_floating_point() else value
        for name, value in arguments.items()
    }


def gradients(forward, grad_output, **tensors):
    leaves = [tensor.clone().requires_grad_() for tensor in tensors.values()]
    found = torch.autograd.grad(forward(*leaves), leaves, grad_output)
    return {f"grad_{name}": grad for name, grad in zip(tensors, found, strict=True)}


def embedded(tokens, table, places):
    return functional.embedding(tokens, table) + places.repeat(len(tokens), 1)[: len(tokens)]


def embed(tokens, table, places, **_):
    return {"y": embedded(tokens, table, places)}


def embed_backward(tokens, grad_y, grad_table, grad_places, **_):
    return gradients(partial(embedded, tokens), grad_y, table=grad_table, places=grad_places)


def layer_norm_backward(x, weight, grad_y, cols, eps, **_):
    def forward(x, weight, bias):
        return functional.layer_norm(x, (cols,), weight, bias, eps)

    return gradients(forward, grad_y, x=x, weight=weight, bias=torch.ones_like(weight))


def matmul_backward(a, b, grad_c, **_):
    return gradients(torch.matmul, grad_c, a=a, b=b)


def bias_gelu_backward(x, bias, grad_y, **_):
    def forward(x, bias):
        return functional.gelu(x + bias, approximate="tanh")

    return gradients(forward, grad_y, x=x, bias=bias)


def cross_entropy(logits, targets, **_):
    loss = partial(functional.cross_entropy, target=targets.long())
    return {"losses": loss(logits, reduction="none"), **gradients(loss, None, logits=logits)}


def attention_backward(q, k, v, grad_out, **_):
    forward = partial(functional.scaled_dot_product_attention, is_causal=True)
    return gradients(forward, grad_out, q=q, k=k, v=v)


@pytest.mark.parametrize(
    "by_torch",
    [
        embed,
        embed_backward,
        layer_norm_backward,
        matmul_backward,
        bias_gelu_backward,
        cross_entropy,
        attention_backward,
    ],
)
def test_a_reference_of_the_gpt_agrees_with_autograd(by_torch):
    # Attention's out and log_sums were rounded to float32 before they were widened.
    tolerance = 1e-4 if by_torch is attention_backward else 1e-9
    for case in cases_of(by_torch.__name__):
        arguments = widened(case.arguments)
        results, expected = case.call_reference(arguments), by_torch(**arguments)
        assert results.keys() == expected.keys()
        for key, wanted in expected.items():
            atol = tolerance * max(1, float(wanted.abs().max()))
            assert_close(results[key], wanted, rtol=0, atol=atol, msg=f"{key} at {case.sizes}")


def test_lion_takes_a_step_that_was_worked_by_hand():
    """In the second element, the mixture's sign is neither the new average's nor the old one's."""
    arguments = {
        "param": torch.tensor([2.0, 2.0, 2.0, 2.0]),
        "grad": torch.tensor([8.0, -2.0, -1.0, 0.0]),
        "exp_avg": torch.tensor([0.0, 1.0, 4.0, 0.0]),
        **{"lr": 0.25, "beta1": 0.5, "beta2": 0.75, "weight_decay": 1.0},
    }
    results = Exercise(EXERCISES / "lion").with_known("reference", arguments)()
    assert results["param"].tolist() == [1.25, 1.75, 1.25, 1.5]
    assert results["exp_avg"].tolist() == [2.0, 0.25, 2.75, 0.0]


def decoded(state, name):
    """The values, and the distance between the values of two neighbouring codes."""
    codes = state[f"{name}_codes"]
    scales = state[f"{name}_scales"][torch.arange(len(codes)) // 256]
    return codes * scales, scales


def test_adam_8bit_takes_adams_step_and_keeps_its_averages_to_a_code():
    for case in cases_of("adam_8bit"):
        arguments = widened(case.arguments)
        results = case.call_reference(arguments)
        state = {
            "exp_avg": decoded(arguments, "avg")[0],
            "exp_avg_sq": decoded(arguments, "root")[0].square(),
        }
        expected = step(torch.optim.Adam, arguments | state)
        assert_close(results["param"], expected["param"])
        average, spacing = decoded(results, "avg")
        assert ((average - expected["exp_avg"]).abs() <= 0.501 * spacing).all()
        root, spacing = decoded(results, "root")
        wanted = expected["exp_avg_sq"].sqrt().maximum(spacing)
        assert ((root - wanted).abs() <= 0.501 * spacing).all()
        assert results["avg_codes"].abs().max() == 127
        assert results["root_codes"].max() == 255


@pytest.mark.parametrize(
    ("code", "is_right"), [(9, False), (10, True), (11, True), (12, False)], ids=str
)
def test_adam_8bit_takes_either_neighbour_of_a_tie(code, is_right):
    sizes = {"n": 2, "lr": 0.5, "beta1": 0.5, "beta2": 0.5, "eps": 0.5, "step": 1}
    case = Case(Exercise(EXERCISES / "adam_8bit"), sizes | {"old_averages": 0}, 0, 0)
    case.arguments["grad"] = torch.tensor([254.0, 21.0])
    after = case.fresh_arguments() | case.call_reference(case.arguments)
    after["avg_codes"][1] = code
    assert (case.first_problem(after, None) is None) == is_right
