"""Draws seeded inputs, and runs a function on private copies of them."""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from numbers import Number
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from workbench.backends.targets import current_device, default_torch_device
from workbench.core.errors import UsageError
from workbench.core.torch_private import tree_leaves, tree_map
from workbench.core.wording import count, describe
from workbench.measure.poison import bits, poisoning_empty_tensors
from workbench.runtime.copies import copy_arrays
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import Recorder, overriding
from workbench.runtime.records import LaunchRecord

Function = Callable[..., Any]
Transform = Callable[[torch.Tensor], torch.Tensor]

_SMALL_CHANGE = 0.1
_MOST_PRINTED_LINES = 12


@dataclass
class TrialCase:
    """The arguments for each step at one size. Tensors are numbered as `tensors_in` lists them.

    Those in `carried` keep their values from step to step; the rest are drawn afresh. `feedback`
    gives, for each result, the tensor that takes its value for the next step.
    """

    size: int
    seed: int
    draws: list[tuple[Any, ...]]
    carried: set[int] = field(default_factory=set)
    feedback: list[int] = field(default_factory=list)

    @property
    def tensors(self) -> list[torch.Tensor]:
        return tensors_in(self.draws[0])


@dataclass
class StepSnapshot:
    """The state after one step. `aliases` says which argument, if any, each result is.

    With several steps, `origins` holds each argument as it was when last drawn. `tree` has the
    results as they were returned, and `operators` are those of torch's that took floats so far.
    """

    returned: list[Any]
    arguments: list[torch.Tensor]
    aliases: list[int | None]
    origins: list[torch.Tensor]
    tree: Any
    operators: frozenset[str]

    @property
    def values(self) -> list[Any]:
        return [*self.arguments, *self.returned]


def tensors_in(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def labelled(name: str, value: Any) -> list[tuple[str, torch.Tensor]]:
    """The tensors in an argument, each with its name in messages: `x`, or `x[0]`, `x[1]`."""
    if isinstance(value, torch.Tensor):
        return [(name, value)]
    return [(f"{name}[{index}]", tensor) for index, tensor in enumerate(tensors_in(value))]


def differs(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.shape != b.shape or a.dtype != b.dtype or not torch.equal(bits(a), bits(b))


def changed_inputs(snapshot: StepSnapshot, case: TrialCase) -> set[int]:
    pairs = enumerate(zip(snapshot.arguments, case.tensors, strict=True))
    return {index for index, (now, before) in pairs if differs(now, before)}


def require_callable(tool: str, role: str, value: object, example: str) -> None:
    if not callable(value):
        raise UsageError(f"{tool}: {role} must be a function, {example}. It was {describe(value)}.")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds the usual generators, and restores their states afterwards."""
    generators = [torch.default_generator]
    if (device := current_device()).is_gpu:
        generators.append(torch.cuda.default_generators[device.number])
    with ExitStack() as afterwards:
        for generator in generators:
            afterwards.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        afterwards.callback(np.random.set_state, np.random.get_state())
        afterwards.callback(random.setstate, random.getstate())
        np.random.seed(seed)
        random.seed(seed)
        yield


def draw_case(inputs: Function, size: int, seed: int, steps: int = 1, draw: int = 0) -> TrialCase:
    # torch's CPU generator uses only the low 32 bits of a seed.
    mixed = int(np.random.SeedSequence([seed, size, draw]).generate_state(1)[0])
    with seeded(mixed), poisoning_empty_tensors():
        drawn = [inputs(size) for _ in range(steps)]
    if drawn[0] is None:
        raise UsageError("`inputs` returned None. It must return the arguments for a size.")
    draws = [tuple(found) if isinstance(found, tuple | list) else (found,) for found in drawn]
    as_torch = tree_map(lambda x: torch.tensor(x) if isinstance(x, np.ndarray) else x, draws)
    return TrialCase(size, mixed, copy_arrays(as_torch, default_torch_device()))


def run_steps(
    function: Function,
    case: TrialCase,
    recorder: Recorder | None = None,
    *,
    mode: Mode = Mode.GUARDED,
    transform: Transform | None = None,
    watch: Any = None,
) -> list[StepSnapshot]:
    """`transform` is applied to each input, and `watch` is a context around each call."""
    recorder = recorder or Recorder()
    # Every step gets the same objects, so that state stored in them, or keyed on them, persists.
    arguments = _private_copy(case.draws[0], transform)
    state, steps = tensors_in(arguments), len(case.draws)
    origins = [tensor.detach().clone() for tensor in state] if steps > 1 else []
    wants_step = _wants_step(function, len(arguments), steps)
    snapshots: list[StepSnapshot] = []
    operators: set[str] = set()
    try:
        for step, drawn in enumerate(case.draws, 1):
            if step > 1:
                for target, result in zip(case.feedback, snapshots[-1].returned, strict=False):
                    if _is_like(result, state[target]):
                        state[target].data = result.clone()
                origins = _redraw(state, origins, _private_copy(drawn, transform), case.carried)
            with (
                seeded((case.seed + step) % 2**32),
                overriding(forced=mode, recorder=recorder),
                poisoning_empty_tensors(operators),
                watch or nullcontext(),
            ):
                returned = function(*arguments, **({"step": step} if wants_step else {}))
            snapshots.append(_snapshot(returned, state, origins, operators, copy=step < steps))
    finally:
        recorder.restore_variables()
    return snapshots


def first_step_on(
    function: Function, case: TrialCase, tensors: list[torch.Tensor], recorder: Recorder
) -> list[Any]:
    """A snapshot's `values`, from these very tensors in place of the case's, so with gradients."""
    arguments = with_tensors(case.draws[0], tensors)
    named = {"step": 1} if _wants_step(function, len(arguments), 1) else {}
    try:
        with (
            seeded((case.seed + 1) % 2**32),
            overriding(forced=Mode.SIMULATED, recorder=recorder),
            poisoning_empty_tensors(),
        ):
            return [*tensors, *map(_as_result, result_leaves(function(*arguments, **named)))]
    finally:
        recorder.restore_variables()


def with_tensors(tree: Any, tensors: list[torch.Tensor]) -> Any:
    """The reverse of `tensors_in`."""
    given = iter(tensors)
    return tree_map(lambda leaf: next(given) if isinstance(leaf, torch.Tensor) else leaf, tree)


def printed_lines(launches: list[LaunchRecord]) -> list[str]:
    lines = "".join(launch.printed for launch in launches).splitlines()
    if hidden := lines[_MOST_PRINTED_LINES:]:
        lines[_MOST_PRINTED_LINES:] = [f"... {count(len(hidden), 'more line')}"]
    return lines


def _private_copy(arguments: tuple[Any, ...], transform: Transform | None) -> tuple[Any, ...]:
    copies = copy_arrays(arguments)
    if transform is None:
        return copies
    for tensor in {id(tensor): tensor for tensor in tensors_in(copies)}.values():
        tensor.data = transform(tensor.data)
        if tensor.grad is not None:
            tensor.grad.data = transform(tensor.grad.data)
    return copies


def _redraw(
    state: list[torch.Tensor], origins: list[torch.Tensor], fresh: Any, carried: set[int]
) -> list[torch.Tensor]:
    """Gives new values to the tensors that are not carried over. Returns the new origins."""
    origins = list(origins)
    for index, (tensor, new) in enumerate(zip(state, tensors_in(fresh), strict=True)):
        if new.grad is not None:
            tensor.grad = new.grad
        if index not in carried:
            tensor.data, origins[index] = new.data, new.detach().clone()
    return origins


def parameter_names(function: Function) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # Many of torch's functions have no signature.
        return []
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [parameter.name for parameter in parameters if parameter.kind not in variadic]


def _wants_step(function: Function, given: int, steps: int) -> bool:
    if "step" not in parameter_names(function)[given:]:
        return False
    default = inspect.signature(function).parameters["step"].default
    return steps > 1 or default is inspect.Parameter.empty


def _snapshot(
    returned: Any,
    state: list[torch.Tensor],
    origins: list[torch.Tensor],
    operators: set[str],
    copy: bool,
) -> StepSnapshot:
    results = [_as_result(leaf) for leaf in result_leaves(returned)]
    position = {id(tensor): k for k, tensor in enumerate(state)}
    aliases = [position.get(id(result)) for result in results]

    def frozen(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        return value.detach().clone() if copy else value.detach()

    tree = tree_map(frozen, returned) if copy else returned
    values = list(map(frozen, results)), list(map(frozen, state))
    return StepSnapshot(*values, aliases, origins, tree, frozenset(operators))


def result_leaves(returned: Any) -> list[Any]:
    if isinstance(returned, dict):  # The order of its keys means nothing.
        returned = [returned[key] for key in sorted(returned, key=str)]
    return [leaf for leaf in tree_leaves(returned) if leaf is not None]


def _is_like(result: Any, tensor: torch.Tensor) -> bool:
    form = attrgetter("shape", "dtype", "device")
    return isinstance(result, torch.Tensor) and form(result) == form(tensor)


def nearby_input(result: Any, inputs: list[torch.Tensor]) -> int | None:
    """The input that is close in value to a result, as parameters are after an optimizer's step."""
    for index, tensor in enumerate(inputs):
        if _is_like(result, tensor) and tensor.is_floating_point():
            change = (result.double() - tensor.double()).norm()
            if change < _SMALL_CHANGE * tensor.double().norm():
                return index
    return None


def successor_of(results: list[Any], inputs: list[torch.Tensor]) -> list[int]:
    """For each result, the input that it seems to be an update of; [] unless all have one.

    That is an input with close values, or the next one of all zeros, like a new optimizer's state.
    """
    found: list[int] = []
    for result in results:
        zeros = (
            k for k, tensor in enumerate(inputs) if _is_like(result, tensor) and not tensor.any()
        )
        # Zeros first, after the parameters: a first momentum is also close to the gradient.
        nearby = nearby_input(result, inputs)
        candidates = (*zeros, nearby) if found else (nearby, *zeros)
        found += [k for k in candidates if k is not None and k not in found][:1]
    return found if len(found) == len(results) else []


def _as_result(leaf: Any) -> Any:
    if isinstance(leaf, torch.Tensor):
        return leaf.resolve_conj().resolve_neg()
    if hasattr(leaf, "__array_interface__") or hasattr(leaf, "__cuda_array_interface__"):
        return torch.as_tensor(leaf.copy())
    if isinstance(leaf, Number):
        return leaf
    raise UsageError(
        f"A function returned {describe(leaf)}. Only tensors and numbers can be compared, "
        "alone or in tuples and lists."
    )
