"""An exercise's inputs at one size, and the reference's results for them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch

from workbench.core.errors import ExerciseError
from workbench.core.wording import describe, listing
from workbench.debugger.session import Debugger
from workbench.grading.exercises import Exercise, spelled
from workbench.grading.own_comparison import own_problem
from workbench.grading.settings import Sizes
from workbench.measure import trials
from workbench.measure.comparison import Tolerance
from workbench.measure.diagnosis.evidence import GivenInput, WrongRun, judged_output
from workbench.measure.oracle import Oracle
from workbench.measure.poison import poisoning_empty_tensors
from workbench.measure.provenance import Provenance
from workbench.measure.trials import labelled, tensors_in
from workbench.measure.verdicts import CheckFailure, compare, compare_input
from workbench.runtime.copies import copy_arrays
from workbench.runtime.overrides import Recorder

Arguments = dict[str, Any]
_INPUT_CHANGED = "{name} is an input, and the kernel changed {amount} of it."


@contextmanager
def torch_defaults(device: str) -> Iterator[None]:
    """A learner's notebook may have changed torch's defaults, which must not change a verdict."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    # Choosing a device slows every call of torch.
    is_default = torch.get_default_device() == torch.device(device)
    try:
        with nullcontext() if is_default else torch.device(device), torch.no_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)


class Case:
    """`number` tells apart the draws of two cases that have the same sizes."""

    def __init__(
        self, exercise: Exercise, sizes: Sizes, seed: int, number: int, device: str = "cpu"
    ) -> None:
        self.exercise, self.sizes, self.device = exercise, sizes, device
        self._seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
        with trials.seeded(self._seed), torch_defaults(device), poisoning_empty_tensors():
            drawn = self._call("inputs", sizes)
        if not isinstance(drawn, Mapping):
            raise self.fault(f"must return a dict from inputs(), not {describe(drawn)}")
        self.arguments: Arguments = {}
        for name, role in _roles(exercise, drawn).items():
            if name not in drawn and name not in sizes:
                raise self.fault(f"gives nothing from inputs() for {role} {name}")
            self.arguments[name] = as_passed(drawn[name] if name in drawn else sizes[name])

    @property
    def is_simulated(self) -> bool:
        return self.device == "cpu"

    @property
    def passed_sizes(self) -> Sizes:
        """`drive` may pass any size to a kernel, so all are rounded as a kernel's are."""
        rounded = {name: as_passed(value) for name, value in self.sizes.items()}
        return rounded if self.exercise.is_driven else self.sizes

    def fresh_arguments(self) -> Arguments:
        return copy_arrays(self.arguments)

    def call_reference(self, arguments: Arguments) -> Arguments:
        """By name, what the tensors that change should hold afterwards."""
        results = self._call("reference", {**self.passed_sizes, **arguments})
        if not isinstance(results, Mapping) or not results:
            raise self.fault(f"must return a dict from reference(), not {describe(results)}")
        for name, result in results.items():
            wanted = [tensor.shape for tensor in tensors_in(self.arguments.get(name))]
            if not wanted:
                raise self.fault(f"returns {name!r} from reference(), which is no tensor argument")
            if (shapes := [tensor.shape for tensor in tensors_in(result)]) != wanted:
                given, needed = (listing(map(tuple, found)) for found in (shapes, wanted))
                raise self.fault(f"gives {name} the shape {given or 'of no tensor'}, not {needed}")
        return dict(results)

    def first_problem(self, after: Arguments, ran: Recorder | None) -> CheckFailure | None:
        """`after` is the arguments as the answer left them, and `ran` has its launches."""
        with torch_defaults(self.device):
            return next(filter(None, self._problems(after, ran)), None)

    def outputs(self, after: Arguments) -> list[torch.Tensor]:
        scratch = self.exercise.settings.scratch
        return tensors_in([value for name, value in after.items() if name not in scratch])

    def wrong_run(
        self, after: Arguments, debugger: Debugger, launch: Callable[[Arguments], object]
    ) -> WrongRun | None:
        """For a run that the debugger kept. None unless an output has wrong values."""
        with torch_defaults(self.device):
            judged = [judged_output(*found) for found in self._outputs(after, None)]
        position = next((k for k, one in enumerate(judged) if one.wrong is not None), None)
        if position is None:
            return None

        def reference(tensors: list[torch.Tensor]) -> torch.Tensor:
            with torch_defaults(self.device), torch.enable_grad(), trials.seeded(self._seed):
                return tensors_in(
                    self._oracle[0].reference(
                        *trials.with_tensors(self.arguments, tensors).values()
                    )
                )[position]

        def mine(tensors: list[torch.Tensor]) -> torch.Tensor:
            launch(arguments := trials.with_tensors(self.arguments, tensors))
            return tensors_in([arguments[name] for name in self._oracle[1]])[position]

        named = [pair for item in after.items() for pair in labelled(*item)]
        pairs = zip(named, tensors_in(self.arguments), strict=True)
        inputs = [GivenInput(name, given, values) for (name, given), values in pairs]
        failing = judged.pop(position)
        return WrongRun(debugger, inputs, failing, judged, reference, mine)

    @cached_property
    def _oracle(self) -> tuple[Oracle, list[str]]:
        """With the names of the outputs, in the order of its results."""
        outputs: list[str] = []

        def reference(*values: Any) -> list[Any]:
            results = self.call_reference(dict(zip(self.arguments, values, strict=True)))
            outputs[:] = [name for name in self.arguments if name in results]
            found = tensors_in([results[name] for name in outputs])
            pairs = zip(found, tensors_in([self.arguments[name] for name in outputs]), strict=True)
            # torch gives counts and positions as int64, whatever the kernel writes.
            return [x if x.is_floating_point() else x.to(like.dtype) for x, like in pairs]

        case = trials.TrialCase(0, self._seed, [tuple(self.arguments.values())])
        native = trials.run_steps(reference, case)
        labels = [label for item in self.arguments.items() for label, _ in labelled(*item)]
        if changed := [labels[index] for index in sorted(trials.changed_inputs(native[0], case))]:
            raise self.fault(f"changes {listing(changed)} in place. Return new tensors instead")
        return Oracle(reference, case, native, widen=True), outputs

    def _problems(self, after: Arguments, ran: Recorder | None) -> Iterator[CheckFailure | None]:
        settings, (_, outputs) = self.exercise.settings, self._oracle
        for name in self.arguments:
            if name not in outputs and name not in settings.scratch:
                starts = tensors_in(self.arguments[name])
                for (label, now), before in zip(labelled(name, after[name]), starts, strict=True):
                    yield compare_input(label, now, before, _INPUT_CHANGED)
        yield from (problem for _, _, problem in self._outputs(after, ran))
        if settings.own_comparison:
            yield self._own_problem({name: after[name] for name in outputs})

    def _own_problem(self, got: Arguments) -> CheckFailure | None:
        names = self.exercise.settings.own_comparison
        if missing := [name for name in names if name not in got]:
            raise self.fault(f"must return {missing[0]}, of own_comparison, from reference()")
        with trials.seeded(self._seed):
            results = self._oracle[0].reference(*self.arguments.values())
        expected = trials.with_tensors(got, results)

        def compare(outputs: Arguments) -> Any:
            """It gets copies, so it may sort them in place."""
            known = {**self.passed_sizes, **self.arguments, "got": outputs, "expected": expected}
            return self.exercise.with_known("compare", copy_arrays(known))()

        return own_problem(compare, got, expected, names, self.fault)

    def _outputs(
        self, after: Arguments, ran: Recorder | None
    ) -> Iterator[tuple[str, torch.Tensor, CheckFailure | None]]:
        settings, (oracle, outputs) = self.exercise.settings, self._oracle
        tolerance, inputs = Tolerance(settings.rtol, settings.atol), tensors_in(self.arguments)
        results = [(name, *pair) for name in outputs for pair in labelled(name, after[name])]
        starts = tensors_in([self.arguments[name] for name in outputs])
        launch, made = (None, None)
        if ran and ran.launches:
            launch, made = ran.launches[-1], Provenance(ran.calls)
        for index, (name, label, actual) in enumerate(results):
            expected = oracle.expected(0, len(inputs) + index, actual)
            if expected.native.dtype != actual.dtype:
                raise self.fault(f"gives {label} as {expected.native.dtype}, not {actual.dtype}")
            start, problem = starts[index], None
            if name not in settings.own_comparison:
                problem = compare(label, actual, expected, tolerance, inputs, launch, start, made)
            yield label, actual, problem

    def _call(self, name: str, known: Mapping[str, Any]) -> Any:
        function = self.exercise.with_known(name, known)
        try:
            return function()
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:
            raise self.fault(f"raised {type(error).__name__} in {name}(): {error}") from error

    def fault(self, problem: str) -> ExerciseError:
        return self.exercise.fault("reference.py", f"{problem} (at {spelled(self.sizes)})")


def _roles(exercise: Exercise, drawn: Mapping[str, Any]) -> dict[str, str]:
    """The arguments' names, each with what it is."""
    roles = dict.fromkeys(drawn if exercise.is_driven else (), "")
    roles |= dict.fromkeys(exercise.launch_parameters, "the kernel's parameter")
    return roles | dict.fromkeys(exercise.constants, "the constant")


def as_passed(value: Any) -> Any:
    """The reference gets the float32 that the kernel does: 1 - 0.999f is not 0.001."""
    return float(np.float32(value)) if isinstance(value, float) else value
