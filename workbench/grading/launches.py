"""Works out the shape of each launch, from the exercise's arithmetic or from the learner's."""

import re
from dataclasses import dataclass

from workbench.core.arithmetic import BadArithmetic, evaluate
from workbench.core.devices import LaunchShape
from workbench.core.editable import Editable
from workbench.core.errors import LaunchError
from workbench.core.sources import SourceFile, excerpt
from workbench.core.wording import listing
from workbench.grading.exercises import SETTINGS_FILE, Exercise, Heading
from workbench.grading.settings import LEARNERS_CHOICE, TURN, LaunchSettings, Sizes
from workbench.runtime.shapes import parse_shape

# In this order, so that each can use those before it.
PARTS = ("block", "grid", "shared")
MOST_THREADS_SIMULATED, MOST_LAUNCHES_SIMULATED = 1 << 22, 256
_EXAMPLES = {"block": "256", "grid": "(n + block.x - 1) / block.x", "shared": "1024"}
_CHOICE = re.compile(rf"\s*//\s*(?:dim3\s+)?({'|'.join(PARTS)})\s*=(.*)")
# A remark after the arithmetic. Before a number, a name or a bracket, // is Python's division.
_REMARK = re.compile(r";.*|#.*|\s{2,}//.*|//\s*[A-Za-z]+\s+[A-Za-z].*")


@dataclass(frozen=True)
class Choice:
    """A comment such as `// grid = (n + 255) / 256`."""

    arithmetic: str
    line: int
    text: str


@dataclass(frozen=True)
class ListedLaunch:
    """`turn` is empty unless the launch is repeated."""

    heading: Heading
    shape: LaunchShape
    turn: Sizes


def chosen_parts(exercise: Exercise) -> list[str]:
    launches = exercise.settings.launch
    return [p for p in PARTS if any(getattr(launch, p) == LEARNERS_CHOICE for launch in launches)]


def editable_in(exercise: Exercise) -> Editable:
    parts = Editable(0) if exercise.settings.launch_only else Editable.KERNEL
    for part in chosen_parts(exercise):
        parts |= Editable[part.upper()]
    if exercise.settings.allow_intended_races:
        parts |= Editable.RACE_MARKS
    return parts


def read_choices(exercise: Exercise, source: SourceFile) -> dict[str, Choice]:
    choices = {}
    for part in chosen_parts(exercise):
        found = [
            Choice(_REMARK.sub("", match[2][:1000]).strip(), number, text)
            for number, text in enumerate(source.lines, 1)
            if (match := _CHOICE.fullmatch(text)) and match[1] == part
        ]
        if not found:
            raise LaunchError(
                f"In this exercise you choose the launch, and the answer does not give `{part}`. "
                f"Put it on a line of its own, in a comment such as: // {part} = {_EXAMPLES[part]}"
            )
        if found[1:]:
            lines = listing(choice.line for choice in found)
            raise LaunchError(f"`{part}` is given on lines {lines}. Keep only one of them.")
        choices[part] = found[0]
    return choices


def listed_launches(
    exercise: Exercise, choices: dict[str, Choice], sizes: Sizes
) -> list[ListedLaunch]:
    """Raises LaunchError for a choice of the learner's, and ExerciseError for the exercise's."""
    launches = []
    for launch, heading in zip(exercise.settings.launch, exercise.headings, strict=False):
        for turn in _turns(exercise, launch, sizes):
            try:
                shape = _shape(exercise, heading.name, launch, choices, sizes | turn)
            except LaunchError as error:
                if choices:
                    raise
                problem = f"has a launch that cannot run. {error}"
                raise exercise.fault(SETTINGS_FILE, problem) from None
            launches.append(ListedLaunch(heading, shape, turn))
    return launches


def _turns(exercise: Exercise, launch: LaunchSettings, sizes: Sizes) -> list[Sizes]:
    if launch.repeat is None:
        return [{}]
    try:
        turns, *more = evaluate(launch.repeat, sizes)
        if more or turns not in range(MOST_LAUNCHES_SIMULATED + 1):
            raise BadArithmetic(f"It must be a whole number from 0 to {MOST_LAUNCHES_SIMULATED}.")
    except BadArithmetic as reason:
        raise exercise.fault(SETTINGS_FILE, f"has repeat = {launch.repeat!r}. {reason}") from None
    return [{TURN: turn} for turn in range(int(turns))]


def _shape(
    exercise: Exercise, name: str, launch: LaunchSettings, choices: dict[str, Choice], sizes: Sizes
) -> LaunchShape:
    names, values = dict(sizes), {}
    for part in PARTS:
        arithmetic = getattr(launch, part)
        choice = choices[part] if arithmetic == LEARNERS_CHOICE else None
        try:
            values[part] = _whole_numbers(part, choice.arithmetic if choice else arithmetic, names)
        except BadArithmetic as reason:
            if choice is None:
                problem = f"has {part} = {arithmetic!r}. {reason}"
                raise exercise.fault(SETTINGS_FILE, problem) from None
            problem = f"line {choice.line}: `{part}` is no use. {reason}"
            raise LaunchError(f"{problem}\n{excerpt(choice.line, choice.text)}") from None
        if part != "shared":
            names[part] = values[part][0]
            names |= {f"{part}.{a}": n for a, n in zip("xyz", (*values[part], 1, 1), strict=False)}
    if not all(values["grid"]):
        raise LaunchError(
            f"The grid comes to {', '.join(map(str, values['grid']))}, so no block would run. "
            "Between whole numbers `/` rounds down. To round up, write (n + size - 1) / size."
        )
    return parse_shape(name, (values["grid"], values["block"], values["shared"][0]))


def _whole_numbers(part: str, arithmetic: str, names: Sizes) -> tuple[int, ...]:
    values = evaluate(arithmetic, names)
    if not 1 <= len(values) <= (1 if part == "shared" else 3):
        amount = "one number of bytes" if part == "shared" else "one, two or three numbers"
        raise BadArithmetic(f"It must be {amount}.")
    for value in values:
        if value != int(value):
            raise BadArithmetic(f"It comes to {value:g}, which is not whole. Round up with ceil.")
    return tuple(map(int, values))


class TooManyThreads(LaunchError):
    pass


def require_small(name: str, shape: LaunchShape) -> None:
    if shape.threads > MOST_THREADS_SIMULATED:
        raise TooManyThreads(
            f"{name}{shape} is {shape.threads:,} threads, far more than this size needs. "
            f"The limit is {MOST_THREADS_SIMULATED:,}. The grid counts blocks, not threads."
        )
