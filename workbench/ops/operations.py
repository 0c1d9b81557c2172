"""The table of what a fused expression may use: each operation's CUDA, and its result's dtype."""

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto

import torch

Number = bool | int | float
OnHost = Callable[..., Number]


class PromotionRule(Enum):
    """How an operation's dtypes follow from those of its operands."""

    KEEP = auto()  # The promoted dtype, which may be bool.
    COUNT = auto()  # The promoted dtype, which must not be bool.
    REAL = auto()  # The promoted dtype, or the default one in place of an integer.
    BITS = auto()  # The promoted dtype, which must not be a float.
    TEST = auto()  # Works in the promoted dtype, and gives a bool.
    LOGIC = auto()  # Takes bools, and gives one.
    SELECT = auto()  # A bool, and then as KEEP.


class Precedence(IntEnum):
    """C++ operator precedence, tightest first. It decides where parentheses go."""

    CALL = auto()
    UNARY = auto()
    PRODUCT = auto()
    SUM = auto()
    LOOSE = auto()


@dataclass(frozen=True, eq=False)
class Operation:
    """In `code`, {0} is an operand, {T} the working type and {U} its unsigned form.

    `whole_code` replaces it for integers. `on_host` does it for Python's numbers. The last
    operands may be left out if they have `defaults`. A cast gives its `dtype`. One that `must_fit`
    refuses a whole number that its dtype cannot hold, where others wrap it around.
    """

    name: str
    rule: PromotionRule
    code: str
    binding: Precedence = Precedence.CALL
    whole_code: str = ""
    on_host: OnHost | None = None
    defaults: tuple[Number, ...] = ()
    dtype: torch.dtype | None = None
    must_fit: bool = False

    @property
    def arity(self) -> int:
        return sum(f"{{{position}}}" in self.code for position in range(3))


def _power(base: Number, exponent: Number) -> Number:
    # As a float first, which overflows at once where 9 ** 9 ** 9 would go on for hours.
    approximate = math.pow(base, exponent)
    is_whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if is_whole else approximate


def _wrapping(symbol: str, rule: PromotionRule, binding: Precedence, on_host: OnHost) -> Operation:
    """Overflow of a signed integer is undefined in C++, and wraps around in torch."""
    whole_code = f"{{T}}({{U}}({{0}}) {symbol} {{U}}({{1}}))"
    return Operation(symbol, rule, f"{{0}} {symbol} {{1}}", binding, whole_code, on_host)


def _infix(symbol: str, rule: PromotionRule, on_host: OnHost | None = None) -> Operation:
    code = f"{{0}} {symbol} {{1}}"
    whole_code = f"{{T}}({code})" if rule is PromotionRule.BITS else ""
    return Operation(symbol, rule, code, Precedence.LOOSE, whole_code, on_host)


def _call(name: str, rule: PromotionRule, arity: int = 1, *defaults: Number) -> Operation:
    operands = ", ".join(f"{{{position}}}" for position in range(arity))
    on_host = getattr(math, name, None) if rule is PromotionRule.REAL else None
    return Operation(name, rule, f"{name}({operands})", on_host=on_host, defaults=defaults)


def _arithmetic(name: str, code: str, whole_code: str, on_host: OnHost | None = None) -> Operation:
    """A function that is written differently for floats and for integers."""
    return Operation(name, PromotionRule.COUNT, code, whole_code=whole_code, on_host=on_host)


def _extreme(name: str, pick: Callable[[Number, Number], Number]) -> Operation:
    def on_host(a: Number, b: Number) -> Number:
        return b if math.isnan(b) else pick(a, b)  # Python's own keeps only a NaN that comes first.

    return replace(_call(name, PromotionRule.KEEP, 2), on_host=on_host, must_fit=True)


ADD = _wrapping("+", PromotionRule.KEEP, Precedence.SUM, operator.add)
POWER = replace(_arithmetic("**", "pow({0}, {1})", "whole_power({0}, {1})", _power), must_fit=True)
WHERE = Operation(
    "where",
    PromotionRule.SELECT,
    "{0} ? {1} : {2}",
    Precedence.LOOSE,
    on_host=lambda test, chosen, otherwise: chosen if test else otherwise,
    must_fit=True,
)

OPERATORS: dict[type[ast.AST], Operation] = {
    ast.Add: ADD,
    ast.Sub: _wrapping("-", PromotionRule.COUNT, Precedence.SUM, operator.sub),
    ast.Mult: _wrapping("*", PromotionRule.KEEP, Precedence.PRODUCT, operator.mul),
    ast.Div: replace(_infix("/", PromotionRule.REAL, operator.truediv), binding=Precedence.PRODUCT),
    ast.FloorDiv: _arithmetic(
        "//", "floor_divide({0}, {1})", "whole_divide({0}, {1})", operator.floordiv
    ),
    ast.Mod: _arithmetic("%", "modulo({0}, {1})", "whole_modulo({0}, {1})", operator.mod),
    ast.Pow: POWER,
    ast.USub: Operation(
        "-", PromotionRule.COUNT, "-{0}", Precedence.UNARY, "{T}(-{U}({0}))", operator.neg
    ),
    ast.Lt: _infix("<", PromotionRule.TEST, operator.lt),
    ast.LtE: _infix("<=", PromotionRule.TEST, operator.le),
    ast.Gt: _infix(">", PromotionRule.TEST, operator.gt),
    ast.GtE: _infix(">=", PromotionRule.TEST, operator.ge),
    ast.Eq: _infix("==", PromotionRule.TEST, operator.eq),
    ast.NotEq: _infix("!=", PromotionRule.TEST, operator.ne),
    ast.And: _infix("&&", PromotionRule.LOGIC, lambda a, b: a and b),
    ast.Or: _infix("||", PromotionRule.LOGIC, lambda a, b: a or b),
    ast.Not: Operation("not", PromotionRule.LOGIC, "!{0}", Precedence.UNARY, on_host=operator.not_),
    ast.BitAnd: _infix("&", PromotionRule.BITS),
    ast.BitOr: _infix("|", PromotionRule.BITS),
    ast.BitXor: _infix("^", PromotionRule.BITS),
    ast.Invert: Operation("~", PromotionRule.BITS, "~{0}", Precedence.UNARY),
}

_REAL_FUNCTIONS = """sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh erf erfc sigmoid silu softplus mish hardswish gelu gelu_tanh"""

FUNCTIONS = {
    operation.name: operation
    for operation in (
        *(_call(name, PromotionRule.REAL) for name in _REAL_FUNCTIONS.split()),
        _arithmetic("floor", "floor({0})", "{T}({0})", math.floor),
        _arithmetic("ceil", "ceil({0})", "{T}({0})", math.ceil),
        _arithmetic("trunc", "trunc({0})", "{T}({0})", math.trunc),
        _arithmetic("round", "rint({0})", "{T}({0})", round),
        Operation("half", PromotionRule.KEEP, "{0}", dtype=torch.float16),
        Operation("bfloat16", PromotionRule.KEEP, "{0}", dtype=torch.bfloat16),
        Operation("float", PromotionRule.KEEP, "{0}", dtype=torch.float32),
        Operation("double", PromotionRule.KEEP, "{0}", dtype=torch.float64),
        Operation("isnan", PromotionRule.TEST, "bool(isnan({0}))", whole_code="false"),
        Operation("isinf", PromotionRule.TEST, "bool(isinf({0}))", whole_code="false"),
        Operation("isfinite", PromotionRule.TEST, "bool(isfinite({0}))", whole_code="true"),
        _arithmetic("abs", "fabs({0})", "magnitude({0})", abs),
        Operation("reciprocal", PromotionRule.REAL, "({T}(1) / ({0}))"),
        _arithmetic("square", "square({0})", "whole_power({0}, {T}(2))"),
        _call("sign", PromotionRule.KEEP),
        _call("relu", PromotionRule.COUNT),
        _extreme("minimum", min),
        _extreme("maximum", max),
        replace(_call("clamp", PromotionRule.COUNT, 3), must_fit=True),
        _call("atan2", PromotionRule.REAL, 2),
        _call("lerp", PromotionRule.REAL, 3),
        _call("leaky_relu", PromotionRule.REAL, 2, 0.01),
        _call("elu", PromotionRule.REAL, 2, 1.0),
        WHERE,
    )
}
FUNCTIONS |= {"min": FUNCTIONS["minimum"], "max": FUNCTIONS["maximum"], "pow": POWER}

# pow() takes dozens of instructions, and torch has these short cuts too.
POWERS = {
    2: "square({0})",
    3: "cube({0})",
    0.5: "sqrt({0})",
    -0.5: "rsqrt({0})",
    -1: "({T}(1) / ({0}))",
    -2: "({T}(1) / square({0}))",
}
CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
