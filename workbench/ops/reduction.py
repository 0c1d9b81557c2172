"""`wb.reduce` and `wb.Reduction`."""

import math
import operator
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from workbench.core.errors import UsageError
from workbench.core.torch_private import likeness_test
from workbench.core.wording import count, describe
from workbench.ops.folding import FoldPlan
from workbench.ops.operands import (
    ALIGNMENT,
    Form,
    form_key,
    note_lost_gradient,
    own_address,
    remember,
    require_usable,
)
from workbench.ops.shortcut import Shortcut
from workbench.ops.sources import THREADS
from workbench.ops.traits import BUILT_IN, Trait, built_in_trait, custom_trait
from workbench.runtime.kernel import Listing

_EXAMPLE = Form(torch.float32, (1024,), (1,), torch.device("cpu"), 0)
# Equal traits share these, so a Reduction that is made again and again is planned only once.
_plans: dict[Any, FoldPlan] = {}
_latest: dict[Trait, FoldPlan] = {}
# The quick way to a plan on a GPU, by the options and the shape. Each entry has a test for the rest
# of a tensor's form, which is one call where a whole key is seven, and the misalignment.
_recent: dict[Any, tuple[tuple[Callable[..., bool], int, Shortcut, FoldPlan], ...]] = {}
_MOST_ALIKE = 8


class DimensionError(UsageError, IndexError, RuntimeError):
    """Code that catches torch's errors for a wrong or empty dimension catches this too."""


class Reduction:
    """What to reduce, as pieces of CUDA C++. `wb.reduce` supplies how.

    `leaf` makes a state of the element `x` at `index`, `combine` one of the states `a` and `b`,
    and `finish` the result from `a` and `count`. `identity` is the state that changes no other.
    A state is one `T` unless `state` lists its fields:

        wb.Reduction(state="T low, high", identity="{HIGHEST, LOWEST}", leaf="{x, x}",
                     combine="{min(a.low, b.low), max(a.high, b.high)}", finish="a.high - a.low")

    A list for `finish` gives several results. `dtype` is theirs, if not the input's.
    """

    def __init__(
        self,
        *,
        identity: str,
        combine: str,
        leaf: str = "x",
        finish: str | Sequence[str] = "a",
        state: str = "",
        dtype: torch.dtype | None = None,
    ) -> None:
        self._trait = custom_trait(state, identity, leaf, combine, finish, dtype)

    @classmethod
    def built_in(cls, name: str) -> "Reduction":
        """One that `wb.reduce` knows by name, such as "var", for a look at its source."""
        reduction = cls.__new__(cls)
        reduction._trait = built_in_trait(name)
        return reduction

    @property
    def source(self) -> str:
        """The CUDA of its latest use. Before any, that for a whole float32 vector."""
        trait = self._trait
        plan = _latest.get(trait) or _plan(trait, _EXAMPLE, None, False, "fastest", None, None)
        return Listing(plan.source)

    def __repr__(self) -> str:
        return self._trait.code


def reduce(
    x: Tensor,
    reduction: str | Reduction,
    dim: int | Sequence[int] | None = None,
    *,
    keepdim: bool = False,
    order: str = "fastest",
    width: int | None = None,
    correction: float | None = None,
) -> Any:
    """Reduces the whole of `x`, or its dimension `dim`.

    `reduction` is a `wb.Reduction`, or "sum", "prod", "mean", "min", "max", "argmin", "argmax",
    "norm", "logsumexp", "var" or "var_mean". With `order="fixed"` the order of the additions
    depends on the shape alone, so a sum has the same bits on every device. `width` is how many
    threads of a block share a result. `correction` is as for `torch.var`.
    """
    if is_compiling():  # It would try to trace the planning and the launch.
        named = {"keepdim": keepdim, "order": order, "width": width, "correction": correction}
        return torch.compiler.disable(reduce)(x, reduction, dim, **named)
    trait = BUILT_IN.get(reduction) if type(reduction) is str else None
    if trait is None:
        trait = reduction._trait if isinstance(reduction, Reduction) else built_in_trait(reduction)
    # Others go by their text, because lists cannot be keys, and 1.0 or True would pass for 1.
    options: Any
    if type(keepdim) is bool and type(order) is str and width is correction is None:
        options = (trait, dim if dim is None or type(dim) is int else repr(dim), keepdim, order)
    else:
        options = (trait, repr((dim, keepdim, order, width, correction)))
    try:
        alike = _recent.get((options, x.shape), ()) if x.is_cuda else ()
    except (AttributeError, RuntimeError, TypeError):  # It is refused below.
        alike = ()
    result = None
    for is_like, misalignment, shortcut, plan in alike:  # noqa: B007 (the plan is used below)
        if is_like(x) and (address := own_address(x)) and address % ALIGNMENT == misalignment:
            result = shortcut(address)
            break
    else:
        plan = _plan_for(x, trait, options, (dim, keepdim, order, width, correction))
    if _latest.get(trait) is not plan:
        remember(_latest, trait, plan)
    if x.requires_grad and torch.is_grad_enabled():
        note_lost_gradient(
            "wb.reduce", "call it inside a torch.autograd.Function that has a backward"
        )
    return plan.run(x) if result is None else result


def _plan_for(x: Tensor, trait: Trait, options: Any, arguments: tuple[Any, ...]) -> FoldPlan:
    key = (options, isinstance(x, Tensor) and form_key(x), torch.get_default_dtype())
    plan = _plans.get(key)
    if plan is None:
        plan = _plan(trait, require_usable("wb.reduce: x", x), *arguments)
        remember(_plans, key, plan)
    # `_recent` does not know the default dtype, which only a converted integer depends on.
    if x.is_cuda and x.numel() and (x.is_floating_point() or trait.integers != "converted"):
        entry = (likeness_test([x]), x.data_ptr() % ALIGNMENT, plan.shortcut(), plan)
        others = _recent.get((options, x.shape), ())
        remember(_recent, (options, x.shape), (entry, *others[: _MOST_ALIKE - 1]))
    return plan


def _plan(
    trait: Trait, form: Form, dim: Any, keepdim: Any, order: Any, width: Any, correction: Any
) -> FoldPlan:
    if order not in ("fastest", "fixed"):
        raise UsageError(f'wb.reduce: order is "fastest" or "fixed", not {describe(order)}.')
    if not isinstance(keepdim, bool):
        raise UsageError(f"wb.reduce: keepdim is True or False, not {describe(keepdim)}.")
    dims = _dims(dim, form.shape)
    if trait.needs_elements and any(form.shape[folded] == 0 for folded in dims):
        raise DimensionError(
            f"wb.reduce: there is no {trait.name} of no elements, and the shape is "
            f"{tuple(form.shape)}. Test for an empty tensor first."
        )
    is_fixed, width, correction = order == "fixed", _width(width), _correction(trait, correction)
    return FoldPlan(trait, form, dims, keepdim, is_fixed, width, correction)


def _dims(dim: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    listed = dim if isinstance(dim, tuple | list) else () if dim is None else (dim,)
    if not listed:
        return tuple(range(len(shape)))
    rank = max(len(shape), 1)  # As in torch, a single number has a dimension 0 for this purpose.
    dims = set()
    for given in listed:
        if (value := _whole(given)) is None:
            raise UsageError(f"wb.reduce: dim must be a whole number, not {describe(given)}.")
        if not -rank <= value < rank:
            raise DimensionError(
                f"wb.reduce: x has {count(len(shape), 'dimension')}, so dim must be from {-rank} "
                f"to {rank - 1}, not {value}."
            )
        dims.add(value % rank)
    if len(dims) < len(listed):
        raise DimensionError(f"wb.reduce: dim={dim} names a dimension twice.")
    return tuple(sorted(dims)) if shape else ()


def _whole(value: Any) -> int | None:
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


def _width(width: Any) -> int | None:
    if width is None:
        return None
    whole = _whole(width)
    if whole is None or not 1 <= whole <= THREADS or whole & whole - 1:
        raise UsageError(
            f"wb.reduce: width must be a power of two from 1 to {THREADS}, not {describe(width)}. "
            "In the butterfly each thread swaps with the one whose number differs in one bit, and "
            "with any other width some thread's partner would belong to another result."
        )
    return whole


def _correction(trait: Trait, correction: Any) -> float | None:
    if correction is None:
        return 1.0 if trait.takes_correction else None
    if not trait.takes_correction:
        raise UsageError(f"wb.reduce: correction is for var and var_mean, not for {trait.name}.")
    if not isinstance(correction, Real) or not math.isfinite(correction):
        raise UsageError(f"wb.reduce: correction must be a number, not {describe(correction)}.")
    return float(correction)
