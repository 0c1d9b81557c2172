"""Finds the wrong elements of a result, allowing for rounding error.

An element may be off by `precision * scale`. Its scale adds up its own size, the typical size
of its neighbours, and how far it moves when the inputs are perturbed. The last term allows for
cancellation in a sum that comes to nearly zero. It may also be off by as much as a few roundings
of the inputs and of the values on the way would move it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from workbench.measure.poison import bits, is_poison

# Loose enough for 1 - 0.999f, which is off by 1.3e-5.
_PRECISION = {torch.float32: 1.5e-5, torch.float64: 1e-12}
# An optimizer's update compounds several errors of that size.
_UPDATE_SLACK = 10
# Adding n terms in any order is off by about eps * sqrt(n) times their scale.
_ACCUMULATION = 4
# Terms of one sign can all round the same way, by up to eps / 8 each on average.
_DRIFT = 1 / 8
_MOST_DRIFT = 0.02
# A sound formula may round each value this many times more than the reference does.
_ROUNDINGS = 8
_CHUNK = 1 << 22
_SAMPLE = 1 << 16


@dataclass(frozen=True)
class Tolerance:
    """The learner's own limits. Each one given replaces the automatic one."""

    rtol: float | None = None
    atol: float | None = None


@dataclass(frozen=True)
class Conditioning:
    """How much each element moves for a relative change in the inputs, and its number of terms."""

    sensitivity: torch.Tensor
    terms: int


@dataclass(frozen=True)
class Expected:
    """The reference's answer in the input's precision and in a higher one.

    What takes more runs of the reference is worked out only if it is needed.
    With a `start`, the update since then is what counts, after this many `steps`. `rounding` is
    how much each element moves for a relative change, of rounding's size, in every value that leads
    to it. `operators` are those that the reference used.
    """

    native: torch.Tensor
    precise: Callable[[], torch.Tensor]
    conditioning: Callable[[], Conditioning]
    rounding: Callable[[], torch.Tensor]
    start: torch.Tensor | None
    steps: int
    operators: frozenset[str]


def flat(tensor: torch.Tensor) -> torch.Tensor:
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).reshape(-1)


def holds_floats(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and tensor.layout == torch.strided and tensor.numel() > 0


def wrong_elements(actual: torch.Tensor, expected: Expected, tolerance: Tolerance) -> torch.Tensor:
    """A flat mask. `actual` has the expected shape and device."""
    got, native = flat(actual), flat(expected.native)
    if torch.equal(bits(got), bits(native)):
        return torch.zeros_like(got, dtype=torch.bool)
    # Most right results are this close, which saves running the reference again in float64.
    is_usual = expected.start is None and tolerance == Tolerance() and got.dtype in _PRECISION
    if is_usual and torch.allclose(got, native, _PRECISION[got.dtype] / 2, 0):
        return torch.zeros_like(got, dtype=torch.bool)
    precise = flat(expected.precise())
    if not got.is_floating_point() and tolerance == Tolerance():
        wrong = (got != native) & (got != precise.to(got.dtype))
    else:
        wrong = _beyond(got, expected, tolerance, None)
        if tolerance.atol is None and got.is_floating_point() and wrong.any():
            wrong = _beyond(got, expected, tolerance, expected.conditioning())
            if expected.start is None and wrong.any():
                slack = _slack(got.dtype, expected)
                wrong = _beyond(got, expected, tolerance, expected.conditioning(), slack)
        if tolerance.atol is None:
            wrong |= _left_untouched(got, expected)
    # In a one-byte type, the sentinel is also a plausible result.
    if got.element_size() > 1 or got.dtype == torch.bool:
        wrong |= is_poison(got) & ~is_poison(native)
    return wrong


def _slack(dtype: torch.dtype, expected: Expected) -> torch.Tensor:
    return _ROUNDINGS * _summing_eps(dtype) * expected.rounding()


def _left_untouched(got: torch.Tensor, expected: Expected) -> torch.Tensor | bool:
    """An untouched result is wrong at any tolerance, unless the right one is rounding noise."""
    idle = torch.zeros_like(got) if expected.start is None else flat(expected.start)
    if not (got == idle).all():
        return False
    precise = flat(expected.precise())
    noise = _ACCUMULATION * _summing_eps(got.dtype) * expected.conditioning().sensitivity
    if expected.start is None and got.is_floating_point():
        noise = noise.maximum(_slack(got.dtype, expected))
    is_noise = (precise.double() - idle.double()).abs() <= noise
    return (flat(expected.native) != idle) & (precise.to(got.dtype) != idle) & ~is_noise


def _beyond(
    got: torch.Tensor,
    expected: Expected,
    tolerance: Tolerance,
    conditioning: Conditioning | None,
    slack: torch.Tensor | None = None,
) -> torch.Tensor:
    precision, floor, eps = _limits(got.dtype, conditioning.terms if conditioning else 1)
    native, precise = flat(expected.native), flat(expected.precise())
    start = None if expected.start is None else flat(expected.start)
    if start is not None and got.element_size() > 2:
        precision *= _UPDATE_SLACK
    rtol = precision if tolerance.rtol is None else tolerance.rtol

    def magnitude(part: slice) -> torch.Tensor:
        origin = 0 if start is None else start[part].double().nan_to_num(0, 0, 0)
        return (precise[part].double() - origin).abs().nan_to_num(0, 0, 0)

    sample = magnitude(slice(None, None, max(1, len(got) // _SAMPLE) | 1))
    typical = sample[sample > 0].median().nan_to_num(0)
    masks = []
    for first in range(0, len(got), _CHUNK):
        part = slice(first, first + _CHUNK)
        own = magnitude(part)
        absolute = precision * typical + floor
        if conditioning:
            sensitivity = conditioning.sensitivity[part]
            # n terms of one sign add up to about sqrt(n) times their sensitivity.
            alike = (4 * own / sensitivity).square().nan_to_num(0, 0).clamp(max=conditioning.terms)
            drift = (_DRIFT * _summing_eps(got.dtype) * alike).clamp(max=_MOST_DRIFT)
            absolute = absolute + precision * sensitivity + drift * own
        if slack is not None:
            absolute = absolute + slack[part]
        if start is not None:  # Each step rounds the whole value, however small its update.
            whole = own + precise[part].abs().nan_to_num(0, 0, 0)
            absolute = absolute + expected.steps * eps * whole
        allowed = rtol * own + (absolute if tolerance.atol is None else tolerance.atol)
        value = got[part].double()
        close = [_is_close(value, answer[part].double(), allowed) for answer in (precise, native)]
        masks.append(~(close[0] | close[1]))
    return torch.cat(masks)


def _limits(dtype: torch.dtype, terms: int) -> tuple[float, float, float]:
    """The relative precision to ask for, the least error that counts, and the dtype's epsilon."""
    if not dtype.is_floating_point:
        return 0.0, 0.0, 0.0
    info = torch.finfo(dtype)
    accumulated = _ACCUMULATION * _summing_eps(dtype) * math.sqrt(terms - 1)
    precision = _PRECISION.get(dtype, 2 * info.eps) + accumulated
    return precision, info.tiny * (info.eps if dtype == torch.float16 else 1), info.eps


def _summing_eps(dtype: torch.dtype) -> float:
    """Half types are expected to be summed in float32, as torch does."""
    return torch.finfo(torch.float64 if dtype == torch.float64 else torch.float32).eps


def _is_close(value: torch.Tensor, answer: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    return (
        ((value - answer).abs() <= allowed) | (value == answer) | (value.isnan() & answer.isnan())
    )
