"""One exercise, as read from its folder."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, get_args

from workbench.core.arithmetic import BadArithmetic, evaluate
from workbench.core.course import course_folder
from workbench.core.defects import Kind
from workbench.core.errors import ExerciseError
from workbench.core.target import CARDS, PublishedCard
from workbench.cpp.declarations import Declaration, parameter_name, split
from workbench.cpp.tokens import lex, names_in
from workbench.grading.budgets import MEASURES, Limit
from workbench.grading.settings import FORMAT, TURN, ExerciseSettings, read_text, read_toml

SETTINGS_FILE = "exercise.toml"
STEP_NAMES = ("Right results", "No errors", "Technique")
# What a starter already does earns nothing, so the weights depend on where it first fails.
_WEIGHTS = ((50, 30, 20), (0, 60, 40), (0, 0, 100))
_NAME = re.compile(r"[a-z][a-z0-9_]*")


@dataclass(frozen=True)
class Heading:
    """A kernel as the starter declares it."""

    name: str
    parameters: tuple[str, ...]
    text: str


def step_of(reason: str) -> int:
    """The index in STEP_NAMES of the step that fails for this reason."""
    if reason in MEASURES:
        return 2
    return int(reason in get_args(Kind) and reason != "timeout")


def spelled(sizes: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in sizes.items())


class Exercise:
    """Its name is its folder's. Files other than the settings are read when first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.name
        if not _NAME.fullmatch(self.name):
            raise ExerciseError(
                f"{folder}: an exercise is named after its folder, in small letters, digits and _, "
                "starting with a letter. Rename the folder."
            )
        self.settings = read_toml(folder / SETTINGS_FILE, ExerciseSettings, FORMAT)

    @cached_property
    def task(self) -> str:
        return read_text(self.folder / "task.md").strip()

    @cached_property
    def starter(self) -> str:
        return read_text(self.folder / "starter.cu")

    @cached_property
    def public_files(self) -> dict[str, str]:
        """The files that judging needs. None of them gives the answer away."""
        names = (SETTINGS_FILE, "task.md", "reference.py", "starter.cu")
        return {name: read_text(self.folder / name) for name in names}

    @property
    def is_built_in(self) -> bool:
        return self.folder.parent == (course_folder() / "exercises").resolve()

    @property
    def weights(self) -> tuple[int, int, int]:
        return _WEIGHTS[step_of(self.settings.starter_fails)]

    @property
    def card(self) -> PublishedCard:
        return CARDS[self.settings.target]

    @property
    def is_driven(self) -> bool:
        """Whether `drive` in reference.py makes the launches."""
        return not self.settings.launch

    @cached_property
    def headings(self) -> list[Heading]:
        """The starter's declaration of each launched kernel. `drive` may launch any."""
        declared = {
            found.name: found
            for found in split(lex(self.starter).code)
            if "__global__" in found.head
        }
        names = [launch.kernel or self.name for launch in self.settings.launch] or list(declared)
        if not names:
            raise self.fault("starter.cu", "has no kernel")
        for name in names:
            if name not in declared:
                raise self.fault("starter.cu", f"has no kernel called {name}, which is launched")
        return [self._heading(declared[name]) for name in names]

    @property
    def launch_parameters(self) -> list[str]:
        """Those that the listed launches must be given. A repeated one supplies its own turn."""
        return [
            name
            for launch, heading in zip(self.settings.launch, self.headings, strict=False)
            for name in heading.parameters
            if name != TURN or launch.repeat is None
        ]

    def _heading(self, kernel: Declaration) -> Heading:
        names = [name for tokens in kernel.parameters if (name := parameter_name(tokens))]
        if len(names) < len(kernel.parameters):
            raise self.fault("starter.cu", f"must name every parameter of {kernel.name}")
        written = (self.starter[tokens[0].start : tokens[-1].end] for tokens in kernel.parameters)
        return Heading(kernel.name, tuple(names), f"{kernel.name}({', '.join(written)})")

    @cached_property
    def constants(self) -> dict[str, str]:
        """The starter's declaration of each variable that is set before the launches."""
        constants = [one for one in split(lex(self.starter).code) if "__constant__" in one.head]
        declarations = {}
        for name in self.settings.constants:
            if not (found := [one.tokens for one in constants if name in names_in(one.tokens)]):
                raise self.fault("starter.cu", f"declares no __constant__ variable called {name}")
            declarations[name] = self.starter[found[0][0].start : found[0][-1].end]
        return declarations

    @cached_property
    def limits(self) -> list[Limit]:
        """Each budget, evaluated at the `counted` sizes."""
        limits = []
        for budget in self.settings.budget:
            text = budget.at_least or budget.at_most or ""
            try:
                bound = evaluate(text, self.settings.sizes.counted)[0]
            except BadArithmetic as reason:
                raise self.fault(SETTINGS_FILE, f"has the budget {text!r}. {reason}") from None
            limits.append(Limit(budget.counter, bound, budget.at_most is None, budget.advice))
        return limits

    def with_known(self, name: str, known: Mapping[str, Any]) -> Callable[[], Any]:
        """A function of reference.py, given whatever it asks for by name."""
        if not callable(function := self._python.get(name)):
            why = ", since exercise.toml has no [[launch]]" if name == "drive" else ""
            raise self.fault("reference.py", f"must define a function called {name}{why}")
        wanted = inspect.signature(function).parameters
        return partial(function, **{key: value for key, value in known.items() if key in wanted})

    @property
    def host_code(self) -> str:
        """The text of `drive`, less the annotations of its parameters."""
        self.with_known("drive", {})
        text = self.public_files["reference.py"]
        functions = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
        if not (found := [node for node in functions if node.name == "drive"]):
            raise self.fault("reference.py", "must have `def drive`, which the task shows")
        drive = found[-1]
        names = ", ".join(parameter.arg for parameter in (*drive.args.args, *drive.args.kwonlyargs))
        lines = text.splitlines()[drive.lineno - 1 : drive.end_lineno]
        # Comments are no part of the tree, so the body starts after the heading's last line.
        heading = lines[: drive.body[0].lineno - drive.lineno]
        ends = [k for k, line in enumerate(heading, 1) if re.match(r"[^#]*:\s*(#|$)", line)]
        return "\n".join([f"def drive({names}):", *lines[ends[-1] :]] if ends else lines)

    @cached_property
    def _python(self) -> dict[str, Any]:
        path = self.folder / "reference.py"
        text, names = read_text(path), {"__name__": f"exercise_{self.name}", "__file__": str(path)}
        try:
            exec(compile(text, path, "exec"), names)
        except Exception as error:
            raise self.fault(path.name, f"raised {type(error).__name__}: {error}") from error
        return names

    def fault(self, file: str, problem: str) -> ExerciseError:
        return ExerciseError(f"{self.folder / file} {problem.removesuffix('.')}.")
