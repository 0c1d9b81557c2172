import copy
import inspect
import io
import itertools
import pickle
import re
import weakref
from collections import defaultdict

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import workbench as wb

SHAPES = [(5,), (2051,), (3, 4), ()]
BOTH = (False, True)
ADAMS = [
    (
        name,
        {
            "lr": 0.01,
            "betas": (0.8, 0.95),
            "weight_decay": decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
        },
    )
    for name, decay, amsgrad, maximize in itertools.product(("Adam", "AdamW"), (0, 0.3), BOTH, BOTH)
]
SGDS = [
    (
        "SGD",
        {
            "lr": 0.01,
            "momentum": momentum,
            "dampening": dampening,
            "nesterov": nesterov,
            "weight_decay": decay,
            "maximize": maximize,
        },
    )
    for momentum, dampening, nesterov, decay, maximize in itertools.product(
        (0, 0.9), (0, 0.4), BOTH, (0, 0.3), BOTH
    )
    if not nesterov or (momentum and not dampening)
]
EXTRAS = [
    ("Adam", {"weight_decay": 0.3, "decoupled_weight_decay": True}),
    ("Adam", {"betas": (0.0, 0.0), "eps": 0.1}),
    ("AdamW", {}),
]
USUAL = {
    "Adam": {"lr": 0.01, "weight_decay": 0.1, "amsgrad": True},
    "AdamW": {"lr": 0.01, "weight_decay": 0.1},
    "SGD": {"lr": 0.01, "weight_decay": 0.1, "momentum": 0.9, "dampening": 0.4},
}
each_optimizer = pytest.mark.parametrize("name", USUAL)


class Pair:
    """One of ours and torch's, on equal parameters."""

    def __init__(self, name, tensors, options=None, groups=lambda params: params):
        options = USUAL[name] if options is None else options
        self.params = [nn.Parameter(tensor) for tensor in tensors]
        self.twins = [nn.Parameter(tensor.clone()) for tensor in tensors]
        self.ours = getattr(wb.optim, name)(groups(self.params), **options)
        self.torchs = getattr(torch.optim, name)(groups(self.twins), **options, foreach=False)

    def draw(self, make=torch.randn_like, skip=()):
        for k, (param, twin) in enumerate(zip(self.params, self.twins, strict=True)):
            param.grad = None if k in skip else make(param)
            twin.grad = None if k in skip else param.grad.clone()

    def step(self, count=1, **how):
        for _ in range(count):
            self.draw(**how)
            self.ours.step()
            self.torchs.step()

    def assert_agree(self, **tolerance):
        tolerance = tolerance or {"rtol": 1e-5, "atol": 2e-6}
        assert_close(self.params, self.twins, **tolerance)
        assert_close(
            self.ours.state_dict()["state"], self.torchs.state_dict()["state"], **tolerance
        )


def tensors(device="cpu", dtype=torch.float32, shapes=SHAPES):
    return [torch.randn(shape, device=device).to(dtype) for shape in shapes]


@pytest.mark.slow
@pytest.mark.real_gpu
@pytest.mark.parametrize(("name", "options"), ADAMS + SGDS + EXTRAS, ids=str)
def test_every_combination_of_options(device, name, options):
    pair = Pair(name, tensors(device), options)
    for size in (1.0, 0.1, 3.0, 0.01):  # A falling gradient is what tells amsgrad apart.
        pair.step(6, make=lambda param, size=size: size * torch.randn_like(param))
    pair.assert_agree()


@each_optimizer
def test_the_signatures_are_torchs(name):
    ours, torchs = getattr(wb.optim, name), getattr(torch.optim, name)
    assert inspect.signature(ours) == inspect.signature(torchs) and issubclass(ours, torchs)
    with pytest.raises(ValueError, match="learning rate"):
        ours(tensors(), lr=-1)


@pytest.mark.slow
@pytest.mark.real_gpu
@each_optimizer
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_other_dtypes(device, name, dtype):
    """Each step must be torch's in float64 from the same values, rounded once."""
    params = [nn.Parameter(tensor) for tensor in tensors(device, dtype)]
    ours = getattr(wb.optim, name)(params, **USUAL[name] | {"lr": 0.1})
    for _ in range(8):
        wide = [nn.Parameter(param.detach().double().clone()) for param in params]
        torchs = getattr(torch.optim, name)(wide)
        torchs.load_state_dict(copy.deepcopy(ours.state_dict()))
        for param, twin in zip(params, wide, strict=True):
            param.grad = torch.randn_like(param)
            twin.grad = param.grad.double()
        ours.step()
        torchs.step()
        noise = 1e-14 if dtype is torch.float64 else 1e-6
        tolerance = {
            "rtol": torch.finfo(dtype).eps / 2 + noise,
            "atol": noise,
            "check_dtype": False,
        }
        assert_close(params, wide, **tolerance)
        assert_close(ours.state_dict()["state"], torchs.state_dict()["state"], **tolerance)


@each_optimizer
def test_one_clean_launch_for_each_group_and_dtype(device, name):
    mixed = tensors(device) + tensors(device, torch.float64)
    pair = Pair(name, mixed, groups=lambda p: [{"params": p[:6]}, {"params": p[6:], "lr": 0.3}])
    for _ in range(2):
        pair.draw()
        report = wb.inspect(pair.ours.step)
        pair.torchs.step()
        assert len(report.launches) == 3 and not report.findings and not report.notes
    pair.assert_agree()


@each_optimizer
def test_check_passes_it_under_the_guard(name):
    def stepper(module):
        def step(p, grads):
            optimizer = getattr(module, name)([p], **USUAL[name])
            for p.grad in grads:
                optimizer.step()

        return step

    inputs = lambda n: (torch.randn(n), [torch.randn(n), torch.randn(n)])  # noqa: E731
    assert wb.check(stepper(wb.optim), stepper(torch.optim), inputs, inplace=[0], sizes=[1, 4099])


@each_optimizer
def test_schedulers_and_groups_that_change(device, name):
    pair = Pair(name, tensors(device), groups=lambda params: params[:2])
    schedulers = [
        torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=5)
        for optimizer in (pair.ours, pair.torchs)
    ]
    for _ in range(4):
        pair.step()
        for scheduler in schedulers:
            scheduler.step()
    for optimizer, params in ((pair.ours, pair.params), (pair.torchs, pair.twins)):
        optimizer.add_param_group({"params": params[2:], "lr": 0.2, "maximize": True})
    pair.step(2)
    pair.assert_agree()


def test_momentum_can_be_turned_on_and_off():
    pair = Pair("SGD", tensors(), USUAL["SGD"] | {"momentum": 0})
    for momentum in (0, 0.9, 0, 0.5):
        pair.ours.param_groups[0]["momentum"] = pair.torchs.param_groups[0]["momentum"] = momentum
        pair.step(2)
    pair.assert_agree()


@each_optimizer
@pytest.mark.parametrize("on_the_cpu", BOTH)
def test_a_tensor_learning_rate(device, name, on_the_cpu):
    lr = torch.tensor(0.25, device="cpu" if on_the_cpu else device)
    pair = Pair(name, tensors(device))
    pair.ours.param_groups[0]["lr"] = lr
    for _ in range(3):
        pair.torchs.param_groups[0]["lr"] = lr.div_(2).item()
        pair.step()
    pair.assert_agree()


def test_a_closure():
    param = nn.Parameter(torch.ones(3))
    optimizer = wb.optim.SGD([param], lr=0.25)

    def closure():
        (loss := param.square().sum()).backward()
        return loss

    with torch.no_grad():
        assert optimizer.step(closure) == 3
    assert param.tolist() == [0.5] * 3


@each_optimizer
def test_gradients_that_are_none_or_late(device, name):
    pair = Pair(name, tensors(device))
    for skip in ((0, 1, 2, 3), (0, 1), (0, 1), (0,), (0, 2), (0, 1, 2, 3), (3,), ()):
        pair.step(skip=skip)
        pair.assert_agree()


@each_optimizer
def test_new_gradients_and_none_plan_nothing(device, name, nothing_compiles):
    pair = Pair(name, tensors(device))
    pair.step()
    nothing_compiles()
    kept = []  # So that each step's gradients are somewhere else.
    for skip in ((), (1,), ()):
        kept += [param.grad for param in pair.params]
        pair.step(skip=skip)
    pair.assert_agree()


@each_optimizer
def test_awkward_tensors(device, name):
    flat = torch.randn(9000, device=device)
    before = flat.clone()
    awkward = [
        torch.empty(0, 3, device=device),
        flat[1:4200],
        flat[5000:7000:2],
        torch.randn(4, 6, 3, 5, device=device).contiguous(memory_format=torch.channels_last),
        torch.randn(7, 9, device=device).T,
    ]
    pair = Pair(name, awkward)
    pair.step(2)
    pair.step(2, make=lambda p: torch.randn(p.numel() + 1, device=device)[1:].view(p.shape))
    pair.step(make=lambda p: torch.randn((), device=device).expand(p.shape))
    pair.assert_agree()
    assert flat[0] == before[0] and torch.equal(flat[4200:5000], before[4200:5000])
    assert torch.equal(flat[5001::2], before[5001::2])
    assert not wb.inspect(pair.ours.step).findings


def test_a_negated_view_as_a_gradient():
    pair = Pair("AdamW", tensors(shapes=[()]))
    pair.step(2, make=lambda p: torch.randn((), dtype=torch.cfloat).conj().imag)
    pair.assert_agree()


@pytest.mark.real_gpu
@each_optimizer
@pytest.mark.parametrize("steps_before", [0, 1])
def test_a_gradient_of_zeros_with_no_memory(device, name, steps_before):
    pair = Pair(name, tensors(device))
    pair.step(steps_before)
    pair.draw(make=torch.zeros_like, skip=(2,))
    pair.params[0].grad = None
    pair.params[0].sgn().sum().backward()
    pair.ours.step()
    pair.torchs.step()
    pair.assert_agree()


class Wrapper(torch.Tensor):
    """Like DTensor, it has a tensor's sizes but none of its memory."""

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("its values were used")


def wrapped(tensor):
    return torch.Tensor._make_wrapper_subclass(
        Wrapper, tensor.shape, tensor.stride(), tensor.storage_offset(), device=tensor.device
    )


def freed(tensor):
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.real_gpu
@pytest.mark.parametrize("offset", [0, 4])
@pytest.mark.parametrize(
    ("what", "spoil"),
    [("gradient", wrapped), ("gradient", freed), ("exp_avg", wrapped), ("exp_avg", freed), ("0", freed)],
)  # fmt: skip
def test_a_tensor_that_loses_its_memory_is_refused(device, what, spoil, offset):
    view = lambda: torch.ones(8, device=device)[offset:][:4]  # noqa: E731
    pair = Pair("AdamW", [view(), view()])
    pair.step(3)
    (other, param), before = pair.params, pair.params[0].detach().clone()
    if what == "gradient":
        param.grad = spoil(view())
    elif what == "exp_avg":
        pair.ours.state[param][what] = spoil(view())
    else:
        spoil(param)
    with pytest.raises(wb.WorkbenchError, match=f"{what} cannot be used, .* has no memory"):
        pair.ours.step()
    assert torch.equal(other, before)


def test_parameters_that_share_memory_get_both_updates(device):
    flat = torch.zeros(3000, device=device)
    params = [nn.Parameter(part) for part in (flat[2000:], flat, flat[:2000], flat[5:5])]
    for param in params:
        param.grad = torch.ones_like(param)
    report = wb.inspect(wb.optim.SGD(params, lr=1).step)
    assert len(report.launches) == 2 and not report.findings and flat.eq(-2).all()


def test_an_unused_lazy_layer_is_passed_over():
    used, unused = nn.Linear(2, 1, bias=False), nn.LazyLinear(1)
    before, used.weight.grad = used.weight.detach().clone(), torch.ones(1, 2)
    wb.optim.SGD([used.weight, *unused.parameters()], lr=1).step()
    assert torch.equal(used.weight, before - 1)


@each_optimizer
def test_loading_frees_the_old_state_and_notices_new_views(name):
    pair = Pair(name, tensors(shapes=[(3, 3)]))
    pair.step()
    old = [weakref.ref(tensor) for tensor in pair.ours.state[pair.params[0]].values()]
    pair.ours.load_state_dict(copy.deepcopy(pair.ours.state_dict()))
    assert not any(tensor() is not None for tensor in old)
    pair.step()
    for param in (*pair.params, *pair.twins):
        param.data = param.data.T
    pair.ours.load_state_dict(pair.ours.state_dict())
    pair.ours.step()
    pair.torchs.step()
    pair.assert_agree()


@each_optimizer
def test_state_and_parameters_that_are_swapped(device, name):
    pair = Pair(name, tensors(device))

    def replace(optimizer, params):
        for state in optimizer.state.values():
            state.update({key: value * 2 for key, value in state.items()})

    def move(optimizer, params):
        for tensor in (params[1], *optimizer.state[params[0]].values()):
            tensor.data = tensor.data.clone()

    def transpose(optimizer, params):
        params[2].data = params[2].data.T.contiguous().T

    for change in (
        replace,
        move,
        transpose,
        lambda o, p: o.state.pop(p[1]),
        lambda o, p: o.state[p[0]].clear(),
        lambda o, p: o.state.clear(),
    ):
        pair.step()
        change(pair.ours, pair.params)
        change(pair.torchs, pair.twins)
        pair.step()
        pair.assert_agree()


def _doubled(tensor):
    tensor.data = tensor.data * 2


KEPT_AND_CHANGED_LATER = {
    "the whole state": (lambda o, p: o.state, lambda kept: kept.clear()),
    "one parameter's": (lambda o, p: o.state[p[1]], lambda kept: kept.clear()),
    "one tensor": (lambda o, p: [*o.state[p[1]].values()][-1], _doubled),
    "state_dict": (
        lambda o, p: o.state_dict(),
        lambda kept: _doubled([*kept["state"][1].values()][-1]),
    ),
}


@each_optimizer
@pytest.mark.parametrize("what", KEPT_AND_CHANGED_LATER)
def test_state_that_was_kept_can_be_changed_steps_later(device, name, what):
    keep, change = KEPT_AND_CHANGED_LATER[what]
    pair = Pair(name, tensors(device))
    pair.step(2)
    kept = keep(pair.ours, pair.params), keep(pair.torchs, pair.twins)
    pair.step(2)
    change(kept[0]), change(kept[1])
    pair.step()
    pair.assert_agree()


@each_optimizer
def test_state_that_was_never_handed_out_is_not_checked(device, name, monkeypatch):
    monkeypatch.delattr("workbench.optim.batches.ParameterBatch.state_is_in_place")
    pair = Pair(name, tensors(device))
    pair.step(2, skip=(0,))
    pair.step(2)  # The late gradient makes a new plan.
    pair.assert_agree()


@each_optimizer
def test_a_checkpoint_plans_nothing(name, nothing_compiles):
    pair = Pair(name, tensors())
    pair.step()
    nothing_compiles()
    pair.ours.state_dict()
    pair.step(2)
    pair.assert_agree()


@each_optimizer
def test_state_that_is_only_weakly_held_can_be_changed(name):
    pair = Pair(name, tensors())
    pair.step()
    kept = [
        weakref.ref([*optimizer.state[params[1]].values()][-1])
        for optimizer, params in ((pair.ours, pair.params), (pair.torchs, pair.twins))
    ]
    pair.step(2)
    for reference in kept:
        _doubled(reference())
    pair.step()
    pair.assert_agree()


@each_optimizer
@pytest.mark.parametrize("how", ["assigned", "restored"])
def test_state_that_came_from_outside_can_be_changed_steps_later(name, how):
    pair, given = Pair(name, tensors()), (defaultdict(dict), defaultdict(dict))
    for optimizer, state in zip((pair.ours, pair.torchs), given, strict=True):
        if how == "assigned":
            optimizer.state = state
        else:
            optimizer.__setstate__({"state": state})
    pair.step(2)
    for state in given:
        state.clear()
    pair.step()
    pair.assert_agree()


def test_a_step_count_can_be_replaced_by_a_number(device):
    pair = Pair("AdamW", tensors(device))
    pair.step()
    pair.ours.state[pair.params[0]]["step"] = 7
    pair.torchs.state[pair.twins[0]]["step"].fill_(7)
    pair.step()
    pair.assert_agree()


@each_optimizer
def test_a_gradient_in_another_order_at_the_same_address(device, name):
    pair = Pair(name, tensors(device, shapes=[(6, 6)]))
    pair.step(2)
    for optimizer, (param,) in ((pair.ours, pair.params), (pair.torchs, pair.twins)):
        optimizer.step()
        param.grad = param.grad.T
        optimizer.step()
    pair.assert_agree()


@each_optimizer
@pytest.mark.parametrize("what", ["parameter", "state"])
def test_another_view_at_the_same_address(device, name, what):
    pair = Pair(name, tensors(device, shapes=[(6, 6), (3,)]))
    pair.step(2)
    for optimizer, (param, _) in ((pair.ours, pair.params), (pair.torchs, pair.twins)):
        tensor = param if what == "parameter" else [*optimizer.state[param].values()][-1]
        tensor.data = tensor.data.T
    pair.step(2, make=lambda param: torch.randn(param.shape, device=device))
    pair.assert_agree()


@each_optimizer
def test_a_parameter_that_is_swapped_for_another(device, name):
    pair = Pair(name, tensors(device))
    pair.step(2)
    for params in (pair.params, pair.twins):
        torch.utils.swap_tensors(params[1], nn.Parameter(params[1].detach() * 2))
    pair.step(2)
    pair.assert_agree()


def test_it_works_without_the_native_loop(device, monkeypatch):
    monkeypatch.setattr("workbench.optim.addresses.native_loop", lambda: None)
    pair = Pair("AdamW", tensors(device))
    pair.step(2)
    pair.params[1].data = pair.params[1].data.clone()
    pair.step(2, skip=(0,))
    pair.assert_agree()


@each_optimizer
def test_gradients_are_left_alone_and_not_kept(device, name):
    pair = Pair(name, tensors(device), USUAL[name] | {"maximize": True})
    pair.step(2)
    assert_close([p.grad for p in pair.params], [p.grad for p in pair.twins], rtol=0, atol=0)
    gradient = weakref.ref(pair.params[1].grad)
    pair.ours.zero_grad()
    assert gradient() is None


@each_optimizer
def test_autograd_notices_the_update(device, name):
    pair = Pair(name, tensors(device))
    touched, untouched = pair.params[0].square().sum(), pair.params[1].square().sum()
    pair.step(skip=(1,))
    untouched.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        touched.backward()


@each_optimizer
@pytest.mark.parametrize("unscales_first", BOTH)
def test_grad_scaler(device, name, unscales_first):
    pair = Pair(name, tensors(device))
    scalers = [torch.amp.GradScaler(device, init_scale=1024, growth_interval=2) for _ in range(2)]
    for overflows in (True, False, False, True, False):
        pulls = [torch.randn_like(param) for param in pair.params]
        pulls[1][7] = torch.inf if overflows else 1
        for scaler, optimizer, params in zip(
            scalers, (pair.ours, pair.torchs), (pair.params, pair.twins), strict=True
        ):
            optimizer.zero_grad()
            scaler.scale(
                sum((p * pull).sum() for p, pull in zip(params, pulls, strict=True))
            ).backward()
            if unscales_first:
                scaler.unscale_(optimizer)
            before = params[0].grad.clone()
            scaler.step(optimizer)
            scaler.update()
            assert optimizer is pair.torchs or torch.equal(params[0].grad, before)
        pair.assert_agree()
    assert scalers[0].get_scale() == scalers[1].get_scale() == 512


@pytest.mark.parametrize("how", ["fused=False", "hook"])
def test_grad_scaler_unscales_for_those_who_look(device, how):
    param, scaler = nn.Parameter(torch.zeros(1, device=device)), torch.amp.GradScaler(device)
    optimizer = wb.optim.SGD([param], lr=1, fused=None if how == "hook" else False)
    if how == "hook":
        optimizer.register_step_pre_hook(lambda *_: nn.utils.clip_grad_value_(param, 5))
    scaler.scale(param.sum()).backward()
    scaler.step(optimizer)
    assert (param.item(), param.grad.item()) == (-1, 1)


@each_optimizer
@pytest.mark.parametrize("theirs", [{}, {"foreach": True}, {"fused": True}], ids=str)
def test_state_goes_to_torch_and_comes_back(device, name, theirs):
    def reloaded(optimizer):
        torch.save(optimizer.state_dict(), file := io.BytesIO())
        return torch.load(io.BytesIO(file.getvalue()), weights_only=True)

    pair = Pair(name, tensors(device))
    for module in (torch.optim, wb.optim, torch.optim, wb.optim):
        pair.step(2)
        saved, pair.ours = reloaded(pair.ours), getattr(module, name)(pair.params)
        saved["param_groups"][0].update(theirs)
        pair.ours.load_state_dict(saved)
    pair.step(2)
    pair.assert_agree(rtol=1e-5, atol=2e-6, check_device=False)


def test_loaded_state_is_laid_out_like_its_parameter():
    pair = Pair("Adam", [torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)])
    pair.step(2)
    saved = copy.deepcopy(pair.ours.state_dict())
    saved["state"][0] = {key: value.contiguous() for key, value in saved["state"][0].items()}
    saved["state"][0]["step"] = 2  # As old releases of torch kept it.
    pair.ours.load_state_dict(saved)
    pair.step(2)
    pair.assert_agree()


@each_optimizer
def test_it_can_be_copied_and_pickled(name):
    pair = Pair(name, tensors())
    for duplicate in (copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))):
        pair.step()
        pair.params, pair.ours = duplicate((pair.params, pair.ours))
    pair.step()
    pair.assert_agree()


def test_hooks_run_once():
    wb.optim.Adam(tensors())
    pair, calls = Pair("AdamW", tensors()), []
    pair.ours.register_step_post_hook(lambda *_: calls.append("after"))
    pair.step()
    assert calls == ["after"]
    pair.ours.register_state_dict_post_hook(lambda _, saved: {"wrapped": saved})
    assert pair.ours.state_dict()["wrapped"]["state"][0]["step"] == 1


@pytest.mark.slow
@pytest.mark.real_gpu
@each_optimizer
def test_a_model_trains_to_the_same_loss(device, name):
    images = torch.randn(64, 2, 6, 6, device=device)
    labels = images[:, 0, :3].flatten(1).sum(1).gt(0).long()

    def train(module):
        torch.manual_seed(1)
        model = nn.Sequential(
            nn.Conv2d(2, 4, 3), nn.Tanh(), nn.Flatten(), nn.LayerNorm(64), nn.Linear(64, 2)
        )
        model.to(device, memory_format=torch.channels_last)
        optimizer, losses = getattr(module, name)(model.named_parameters(), **USUAL[name]), []
        for _ in range(60):
            optimizer.zero_grad()
            (loss := nn.functional.cross_entropy(model(images), labels)).backward()
            optimizer.step()
            losses.append(loss.item())
        return losses

    with torch.backends.cudnn.flags(enabled=False):  # It would round to TF32.
        ours, torchs = train(wb.optim), train(torch.optim)
    assert ours[-1] < ours[0] / 2
    assert ours == pytest.approx(torchs, rel=2e-3)


@pytest.mark.gpu
@pytest.mark.real_gpu
@each_optimizer
def test_tensors_of_many_blocks_on_a_side_stream(name):
    with torch.cuda.stream(torch.cuda.Stream()):
        pair = Pair(name, tensors("cuda", shapes=[(2**24 + 5,), *[(4096,)] * 300]))
        pair.step(5)
        pair.assert_agree()
    torch.cuda.synchronize()
    pair.step(2)
    pair.assert_agree()


@pytest.mark.gpu
@pytest.mark.real_gpu
@each_optimizer
def test_a_step_does_not_wait_for_the_gpu(name):
    pair = Pair(name, tensors("cuda"))
    pair.ours.param_groups[0]["lr"] = torch.tensor(0.1, device="cuda")
    pair.step()
    pair.ours.grad_scale, pair.ours.found_inf = torch.tensor([2.0, 0.0], device="cuda")
    pair.draw()
    torch.cuda.set_sync_debug_mode("error")
    try:
        pair.ours.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(pair.params[0], pair.twins[0])


@pytest.mark.gpu
@each_optimizer
def test_a_step_can_be_captured_in_a_graph(name):
    pair, graph = Pair(name, tensors("cuda")), torch.cuda.CUDAGraph()
    pair.step()
    pair.draw()
    with torch.cuda.graph(graph):
        pair.ours.step()
    for _ in range(3):
        graph.replay()
        pair.torchs.step()
    pair.step()
    pair.assert_agree()


@each_optimizer
def test_each_shows_a_whole_source(name, capsys):
    kernel = wb.compile(getattr(wb.optim, name).source)[name.lower().rstrip("w")]
    assert kernel.local_bytes == 0 and re.search(r"ld(\.global)?\.v4", kernel.ptx)
    assert "__half" in getattr(wb.optim, name)(tensors(dtype=torch.float16)).source
    assert capsys.readouterr().err == ""


@each_optimizer
@pytest.mark.parametrize("steps_before", [0, 1])
def test_a_sparse_gradient_is_refused_before_anything_changes(name, steps_before):
    pair = Pair(name, tensors(), groups=lambda p: [{"params": p[:2]}, {"params": p[2:]}])
    pair.step(steps_before)
    pair.draw()
    pair.params[2].grad = pair.params[2].grad.to_sparse()
    with pytest.raises(wb.WorkbenchError, match="parameter 0 of group 1 has a sparse gradient"):
        pair.ours.step()
    pair.step()
    pair.assert_agree()


@pytest.mark.skipif(not hasattr(torch.Tensor, "grad_dtype"), reason="needs torch 2.10")
def test_a_gradient_is_widened_but_never_rounded():
    param = nn.Parameter(torch.zeros(2))
    optimizer, param.grad_dtype = wb.optim.SGD([param], lr=1), None
    param.grad = torch.ones(2, dtype=torch.float16)
    optimizer.step()
    param.grad = torch.ones(2, dtype=torch.float64)
    with pytest.raises(wb.WorkbenchError, match="float64 gradient would have to be rounded"):
        optimizer.step()
    assert param.tolist() == [-1, -1]


def test_other_refusals():
    def step(param, state=None, **options):
        optimizer = wb.optim.Adam([("weight", param)], **options)
        optimizer.state[param].update(state or {})
        param.grad = torch.ones_like(param)
        optimizer.step()

    with pytest.raises(
        RuntimeError, match=r"parameter weight of group 0 is complex64.*view_as_real"
    ):
        step(torch.ones(3, dtype=torch.cfloat))
    with pytest.raises(wb.WorkbenchError, match="another model"):
        step(torch.ones(3), {"exp_avg": torch.ones(2)})
    with pytest.raises(wb.WorkbenchError, match="one address"):
        step(torch.ones(1).expand(3))
    with pytest.raises(wb.WorkbenchError, match="differentiable"):
        step(torch.ones(3), differentiable=True)
    with pytest.raises(TypeError, match="must be a dict"):
        wb.optim.SGD(tensors()).add_param_group(iter(tensors()))
