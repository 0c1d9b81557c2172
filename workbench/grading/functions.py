"""`wb.answer`: an exercise as a function, which runs the learner's kernels or a stand-in."""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import torch

from workbench.core.errors import CompileError, LaunchError, UsageError
from workbench.core.wording import describe, did_you_mean, listing
from workbench.grading.answers import Answer, compile_answer
from workbench.grading.cases import Arguments, as_passed, torch_defaults
from workbench.grading.catalogue import find_exercise
from workbench.grading.exercises import Exercise
from workbench.grading.judging import judge
from workbench.grading.kept_answers import keep, kept_answer, latest_pass, path_of
from workbench.grading.launches import PARTS, listed_launches
from workbench.grading.progress import record_of
from workbench.measure.trials import labelled

_MOST_REMEMBERED_SIZES = 64


class _Launcher:
    """Launches an answer as judging does, but with no limits, and remembers the shapes."""

    def __init__(self, answer: Answer) -> None:
        self._answer, exercise = answer, answer.exercise
        chosen = [choice.arithmetic for choice in answer.choices.values()]
        self.sizes = _sizes_in(exercise, [*_launch_arithmetic(exercise), *chosen])
        self._launches = lru_cache(_MOST_REMEMBERED_SIZES, typed=True)(self._listed)

    def _listed(self, *values: Any) -> list[tuple[Callable[..., None], tuple[str, ...], Arguments]]:
        answer, launches = self._answer, []
        sizes = dict(zip(self.sizes, values, strict=True))
        for found in listed_launches(answer.exercise, answer.choices, sizes):
            kernel, shape = answer.kernels[found.heading.name], found.shape
            launch: Callable[..., None] = kernel[shape.grid, shape.block, shape.shared_bytes]
            launches.append((launch, found.heading.parameters, found.turn))
        return launches

    def __call__(self, arguments: Arguments, device: torch.device) -> None:
        answer, exercise = self._answer, self._answer.exercise
        answer.set_constants(arguments)
        if exercise.is_driven:
            kernels = {one.name: answer.kernels[one.name] for one in exercise.headings}
            with torch_defaults(str(device)):
                exercise.with_known("drive", arguments | kernels)()
            return
        for launch, parameters, turn in self._launches(*(arguments[size] for size in self.sizes)):
            known = arguments | turn
            launch(*(known[name] for name in parameters))


class ExerciseFunction:
    """Call it with the exercise's tensors and sizes, by name. It writes into the outputs."""

    def __init__(self, exercise: Exercise) -> None:
        self._exercise, self.name = exercise, exercise.name
        self.__name__ = exercise.name
        self._load()

    @property
    def is_yours(self) -> bool:
        return self._current() is not None

    def __repr__(self) -> str:
        state = "your answer" if self.is_yours else f"a stand-in, since {self._reason}"
        return f"{self.name}: {state}"

    def __call__(self, *unnamed: Any, **given: Any) -> None:
        launcher = self._current()
        if unnamed or given.keys() != self._needed.keys():
            self._require_names(unnamed, given)
        arguments = {name: _detached(as_passed(value)) for name, value in given.items()}
        device = self._device_of(arguments)
        if launcher:
            launcher(arguments, device)
        else:
            self._stand_in(arguments, device)

    def _current(self) -> _Launcher | None:
        if latest_pass(self._exercise) is not self._pass_seen:
            self._load()
        return self._launcher

    def _load(self) -> None:
        exercise = self._exercise
        answer, self._reason = _usable_answer(exercise)
        self._launcher = _Launcher(answer) if answer else None
        self._pass_seen = latest_pass(exercise)
        self._sizes = _sizes_in(exercise, _launch_arithmetic(exercise))
        self._sizes += self._launcher.sizes if self._launcher else []
        self._needed = dict.fromkeys([*_needed_arguments(exercise), *self._sizes])

    def _require_names(self, unnamed: tuple[Any, ...], given: Arguments) -> None:
        usage = f"Call it as {self.name}({', '.join(f'{name}=...' for name in self._needed)})."
        if unnamed:
            raise UsageError(f"{self.name} takes its arguments by name. {usage}")
        allowed = [*self._needed, *_all_sizes(self._exercise), *self._exercise.settings.scratch]
        if unknown := next((name for name in given if name not in allowed), None):
            advice = did_you_mean(unknown, self._needed).strip()
            raise UsageError(f"{self.name} has no argument {unknown}. {advice or usage}")
        if missing := [name for name in self._needed if name not in given]:
            raise UsageError(f"{self.name} also needs {listing(missing)}. {usage}")

    def _device_of(self, arguments: Arguments) -> torch.device:
        """Also refuses what a launch would, so that a stand-in hides no such mistake."""
        for name in self._sizes:
            if type(size := arguments[name]) not in (int, float) or size < 0:
                raise UsageError(f"{self.name}: {name} is a size, and cannot be {describe(size)}.")
        devices = {}
        for name, value in arguments.items():
            if isinstance(value, int | float) or name in self._exercise.constants:
                continue
            for label, tensor in labelled(name, value):
                devices[tensor.device] = label
                if not tensor.is_contiguous():
                    raise LaunchError(
                        f"{self.name}: {label} is not contiguous. Its shape is "
                        f"{tuple(tensor.shape)} and its strides are {tensor.stride()}, but a "
                        "kernel gets only an address. For an input, pass a copy made by "
                        ".contiguous(). For an output, make a new tensor with torch.empty."
                    )
        if len(devices) != 1:
            places = listing(f"{label} is on {device}" for device, label in devices.items())
            found = places if devices else "it was given none"
            raise LaunchError(f"{self.name} takes torch tensors on one device, but {found}.")
        return next(iter(devices))

    def _stand_in(self, arguments: Arguments, device: torch.device) -> None:
        opening = f"The stand-in for {self.name}"
        advice = f"`%exercise {self.name}` gives the tensors' shapes."
        reference = self._exercise.with_known("reference", arguments)
        try:
            with torch_defaults(str(device)):
                results = reference()
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, IndexError, ValueError, TypeError, AttributeError) as error:
            said = str(error).partition("\n")[0]
            raise UsageError(f"{opening} cannot use these arguments. {advice}\n{said}") from error
        for name, result in results.items():
            made, outputs = labelled(name, result), labelled(name, arguments.get(name))
            if [found.shape for _, found in made] != [found.shape for _, found in outputs]:
                shapes = listing(tuple(found.shape) for _, found in made)
                raise UsageError(f"{opening} needs {name} to have the shape {shapes}. {advice}")
            for (_, output), (_, values) in zip(outputs, made, strict=True):
                output.copy_(values.detach())


def answer(name: str) -> ExerciseFunction:
    """Gives an exercise as a function: your answer if one has passed, or else a stand-in."""
    if not isinstance(name, str):
        raise UsageError(
            'wb.answer takes the name of an exercise in quotes, as in wb.answer("square"), '
            f"not {describe(name)}."
        )
    return ExerciseFunction(find_exercise(name, "%exercises"))


def _usable_answer(exercise: Exercise) -> tuple[Answer | None, str]:
    """Or else the reason for a stand-in. Only what has passed is run, since a GPU can hang."""
    again = "Run your answer's cell again."
    if (kept := kept_answer(exercise)) is None:
        if record_of(exercise.name).best == 100:
            return None, f"you passed it, but its source was not kept. {again}"
        return None, "you have not passed it on this machine yet."
    unusable = f"the answer in {path_of(exercise)} no longer passes. {again}"
    if not kept.has_passed(exercise):
        if not judge(exercise, kept.source)[0].passed:
            return None, unusable
        keep(exercise, kept.source.text)
    try:
        return compile_answer(exercise, kept.source).for_this_machine(), ""
    except (CompileError, LaunchError):
        return None, unusable


def _detached(value: Any) -> Any:
    return value.detach() if isinstance(value, torch.Tensor) and value.requires_grad else value


def _all_sizes(exercise: Exercise) -> list[str]:
    sizes = exercise.settings.sizes
    return list(dict.fromkeys(name for case in (sizes.counted, *sizes.checked) for name in case))


def _launch_arithmetic(exercise: Exercise) -> list[str]:
    launches = exercise.settings.launch
    return [getattr(launch, part) or "" for launch in launches for part in (*PARTS, "repeat")]


def _sizes_in(exercise: Exercise, arithmetic: Iterable[str]) -> list[str]:
    words = set(re.findall(r"\w+", " ".join(arithmetic)))
    return [name for name in _all_sizes(exercise) if name in words]


def _needed_arguments(exercise: Exercise) -> list[str]:
    """Those of the kernels and of the stand-in alike, so that one call suits both."""
    names = list(exercise.launch_parameters)
    if exercise.is_driven:
        kernels = [heading.name for heading in exercise.headings]
        names += [name for name in _required_parameters(exercise, "drive") if name not in kernels]
    return [*names, *exercise.constants, *_required_parameters(exercise, "reference")]


def _required_parameters(exercise: Exercise, function: str) -> list[str]:
    parameters = inspect.signature(exercise.with_known(function, {})).parameters.values()
    return [found.name for found in parameters if found.default is found.empty]
