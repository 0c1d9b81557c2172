"""What is reduced: an identity, and how to make, combine and finish partial results."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import torch

from workbench.core.errors import UsageError
from workbench.core.wording import closest, describe, listing
from workbench.ops.operands import DTYPES
from workbench.ops.sources import render, working_type

# For integer input: sum in 64 bits, keep the dtype, convert to the default float, or refuse.
Integers = Literal["widened", "kept", "converted", "refused"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Trait:
    """`code` defines `State` and the four functions, in terms of `T` and `Index`.

    It is part of every call's key, so it is hashed by identity, and equal ones are made only once.
    """

    name: str
    code: str
    outputs: int = 1
    integers: Integers = "widened"
    result_dtype: torch.dtype | None = None
    uses_index: bool = False
    needs_elements: bool = False
    takes_correction: bool = False

    def types(self, dtype: torch.dtype) -> tuple[str, torch.dtype]:
        """For input of a dtype, the C++ type to accumulate in and the result's dtype."""
        if not dtype.is_floating_point:
            if self.integers == "refused":
                raise UsageError(
                    f"wb.reduce: {self.name} needs a tensor of floats, as in torch, but this one "
                    f"is {dtype}. Convert it with .float()."
                )
            others = {"widened": torch.int64, "converted": torch.get_default_dtype()}
            dtype = others.get(self.integers, dtype)
        accumulator = "int" if dtype is torch.bool else working_type(dtype)
        return accumulator, self.result_dtype or dtype


_made_once = lru_cache(maxsize=256)(Trait)


def _built_in(name: str, file: str = "", settings: Any = None, **facts: Any) -> Trait:
    code = render(f"traits/{file or name}.cuh", **(settings or {}))
    return Trait(name=name, code=code.strip(), **facts)


_DIRECTIONS = {
    "min": {"beats": "<", "furthest": "HIGHEST"},
    "max": {"beats": ">", "furthest": "LOWEST"},
}
_PICKING: dict[str, Any] = {"integers": "kept", "needs_elements": True}
_WELFORD: dict[str, Any] = {"integers": "refused", "takes_correction": True}

BUILT_IN = {
    trait.name: trait
    for trait in (
        _built_in("sum"),
        _built_in("prod"),
        _built_in("mean", integers="refused"),
        *(_built_in(name, "extreme", way, **_PICKING) for name, way in _DIRECTIONS.items()),
        *(
            _built_in(
                f"arg{name}", "position", way, **_PICKING, result_dtype=torch.int64, uses_index=True
            )
            for name, way in _DIRECTIONS.items()
        ),
        _built_in("norm", integers="refused"),
        _built_in("logsumexp", integers="converted"),
        _built_in("var", "welford", {"with_mean": False}, **_WELFORD),
        _built_in("var_mean", "welford", {"with_mean": True}, **_WELFORD, outputs=2),
    )
}


def built_in_trait(name: Any) -> Trait:
    if isinstance(name, str) and name in BUILT_IN:
        return BUILT_IN[name]
    meant = closest(name, BUILT_IN) if isinstance(name, str) else None
    advice = f"Did you mean {meant!r}?" if meant else "For another, make a wb.Reduction."
    raise UsageError(
        f"The built-in reductions are {listing(map(repr, BUILT_IN))}, not {describe(name)}. "
        + advice
    )


def custom_trait(
    state: str,
    identity: str,
    leaf: str,
    combine: str,
    finish: str | Sequence[str],
    dtype: torch.dtype | None,
) -> Trait:
    finishes: list[Any] = list(finish) if isinstance(finish, tuple | list) and finish else [finish]
    if dtype is not None and dtype not in DTYPES:
        raise UsageError(
            f"wb.Reduction: dtype must be {listing(DTYPES, 'or')}, not {describe(dtype)}."
        )
    code = render(
        "traits/custom.cuh",
        state=_ended(_text("state", state, "T low, high")) if state != "" else "",
        identity=_body("identity", identity, "0"),
        leaf=_body("leaf", leaf, "x * x"),
        combine=_body("combine", combine, "a + b"),
        finish=[_body("finish", text, "sqrt(a)") for text in finishes],
    )
    _refuse_mistakes(state, identity, leaf, finishes)
    return _made_once(
        name="your reduction",
        code=code.strip(),
        outputs=len(finishes),
        result_dtype=dtype,
        uses_index=bool(re.search(r"\bindex\b", leaf)),
    )


def _text(part: str, value: Any, example: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise UsageError(
            f'wb.Reduction: {part} is CUDA C++ in a string, such as "{example}", '
            f"not {describe(value)}."
        )
    return value.strip()


def _body(part: str, value: Any, example: str) -> str:
    text = _text(part, value, example)
    return text if re.search(r"\breturn\b", _code_of(text)) else _ended(f"return {text}")


def _code_of(text: str) -> str:
    return re.sub(r"//.*", "", text).strip()


def _ended(text: str) -> str:
    if _code_of(text).endswith(";"):
        return text
    # A comment at the end would swallow a semicolon on its line.
    return f"{text}\n    ;" if "//" in text else f"{text};"


def _refuse_mistakes(state: str, identity: str, leaf: str, finishes: Sequence[str]) -> None:
    """Those that the compiler would accept, or blame on lines that the learner did not write."""
    if state and (leaf == "x" or "a" in finishes):
        raise UsageError(
            "wb.Reduction: with a state of your own, say how an element becomes one and how one "
            'becomes the result, as in leaf="{x, x}" and finish="a.high - a.low".'
        )
    if re.search(r"\binf\b", _code_of(identity)):
        raise UsageError("wb.Reduction: C++ has no `inf`. Write HIGHEST, or LOWEST for -inf.")
    for finish in finishes:
        # A comma after a `<` may belong to a template, and one beside a `;` to a declaration.
        start, comma, _ = (code := _code_of(finish)).partition(",")
        is_outside = sum(map(start.count, "([{")) == sum(map(start.count, ")]}"))
        if comma and is_outside and "<" not in start and ";" not in code:
            raise UsageError(
                "wb.Reduction: in C++ a comma throws away the value before it. For several "
                'results give a list, as in finish=["a.low", "a.high"].'
            )
