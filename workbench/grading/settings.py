"""What an `exercise.toml` may hold. docs/writing-exercises.md describes it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

import pydantic
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from workbench.core.decoding import decode_source
from workbench.core.defects import Kind
from workbench.core.errors import ExerciseError
from workbench.core.files import read_bounded
from workbench.core.target import CARDS
from workbench.core.wording import closest, listing, note
from workbench.grading.budgets import MEASURES

FORMAT = 2
# This marks a grid, block or shared-memory size that the learner must give.
LEARNERS_CHOICE = "?"
WRONG_RESULTS, BAD_LAUNCH = "results", "launch"
REASONS = (WRONG_RESULTS, BAD_LAUNCH, *get_args(Kind), *MEASURES)
# In a repeated launch, this names the number of the turn, from 0.
TURN = "turn"
_MOST_BYTES = 1 << 20
_SINCE_FORMAT_2 = ("target", "constants", "own_comparison")
_COUNTERS_OF_FORMAT_2 = ("tensor_flops", "pipelined_waits")

Sizes = dict[str, int | float | str]
_Model = TypeVar("_Model", bound=BaseModel)


def _as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


def require_one_of(word: str, known: tuple[str, ...]) -> str:
    if word not in known:
        meant = closest(word, known)
        advice = f"Did you mean {meant!r}?" if meant else f"Use {listing(known, 'or')}."
        raise ValueError(f"{word!r} is not known. {advice}")
    return word


Arithmetic = Annotated[str, BeforeValidator(_as_text)]
Reason = Annotated[str, AfterValidator(lambda word: require_one_of(word, REASONS))]


class TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class LaunchSettings(TomlTable):
    kernel: str = ""
    grid: Arithmetic
    block: Arithmetic
    shared: Arithmetic = "0"
    repeat: Arithmetic | None = None


class Budget(TomlTable):
    counter: Annotated[str, AfterValidator(lambda name: require_one_of(name, tuple(MEASURES)))]
    at_most: Arithmetic | None = None
    at_least: Arithmetic | None = None
    advice: str

    @pydantic.model_validator(mode="after")
    def _has_one_bound(self) -> Self:
        if (self.at_most is None) == (self.at_least is None):
            raise ValueError("give either at_most or at_least")
        return self


class SizeSettings(TomlTable):
    checked: list[Sizes] = Field(min_length=1, max_length=32)
    counted: Sizes
    timed: Sizes | None = None


class ExerciseSettings(TomlTable):
    format: int
    title: str
    topic: str = ""
    lesson: int | None = None
    order: int = 0
    hints: list[str] = Field(min_length=1)
    starter_fails: Reason = WRONG_RESULTS
    launch_only: bool = False
    allow_intended_races: bool = False
    target: Annotated[str, AfterValidator(lambda name: require_one_of(name, tuple(CARDS)))] = "T4"
    scratch: list[str] = []
    constants: list[str] = []
    own_comparison: list[str] = []
    rtol: float | None = Field(None, ge=0)
    atol: float | None = Field(None, ge=0)
    step_limit: int = Field(200_000, ge=50_000, le=10_000_000)
    sizes: SizeSettings
    launch: list[LaunchSettings] = Field([], validate_default=True)
    budget: list[Budget] = []

    @pydantic.field_validator("launch")
    @classmethod
    def _leaves_a_choice(
        cls, launches: list[LaunchSettings], known: pydantic.ValidationInfo
    ) -> list[LaunchSettings]:
        if not launches and known.data.get("format") == 1:
            raise ValueError("give at least one [[launch]]")
        parts = (part for found in launches for part in (found.grid, found.block, found.shared))
        if known.data.get("launch_only") and LEARNERS_CHOICE not in parts:
            raise ValueError(f'with launch_only, a grid, block or shared is "{LEARNERS_CHOICE}"')
        return launches

    @pydantic.model_validator(mode="after")
    def _names_its_format(self) -> Self:
        """An older workbench then says that it is too old, and not that a key is misspelt."""
        newer = [key for key in _SINCE_FORMAT_2 if key in self.model_fields_set]
        newer += ["repeat" for launch in self.launch if launch.repeat is not None]
        newer += [one.counter for one in self.budget if one.counter in _COUNTERS_OF_FORMAT_2]
        if newer and self.format == 1:
            raise ValueError(f"{newer[0]} needs `format = 2`")
        return self


def read_text(path: Path) -> str:
    too_large = ExerciseError(f"{path} is larger than {_MOST_BYTES >> 20} MiB, which is the limit.")
    try:
        decoded = decode_source(read_bounded(path, _MOST_BYTES, too_large))
    except OSError as error:
        raise ExerciseError(f"{path} could not be read: {error.strerror}.") from None
    if remark := decoded.remark(path):
        note(f"{remark} If that is wrong, save it as UTF-8.")
    return decoded.text


def read_toml(path: Path, model: type[_Model], newest_format: int) -> _Model:
    try:
        table = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ExerciseError(f"{path} is not valid TOML: {error}.") from None
    if type(version := table.get("format")) is not int or version < 1:
        raise ExerciseError(f"{path} must start with the line `format = {newest_format}`.")
    if version > newest_format:
        raise ExerciseError(
            f"{path} has format {version}, and this version of the workbench reads up to "
            f"{newest_format}. Install a newer one."
        )
    try:
        return model.model_validate(table)
    except pydantic.ValidationError as error:
        problems = dict.fromkeys(map(_worded, error.errors()))
        raise ExerciseError("\n  ".join([f"{path} needs fixing:", *problems])) from None


def _worded(problem: Any) -> str:
    place = ".".join(f"[{part + 1}]" if isinstance(part, int) else part for part in problem["loc"])
    wordings = {
        "missing": "this key is missing",
        "extra_forbidden": "there is no such key. Is it misspelt, or under the wrong [heading]?",
    }
    message = wordings.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{place.replace('.[', '[')}: {message}" if place else message
