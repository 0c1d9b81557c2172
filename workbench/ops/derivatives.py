"""Differentiates a fused expression. Its backward pass is another expression, so it fuses too.

That recomputes the steps from the inputs, which costs less than storing and loading them.
"""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import count

from workbench.ops.expression import Expression, Node, needed_for, on_host, parse
from workbench.ops.operations import ADD, POWER, WHERE, Operation, PromotionRule

# For each operand, its gradient. `a`, `b` and `c` are the operands, `y` the result, and `g` the
# result's gradient. `real_a` is `a` as a float, where it may be an integer. At a corner each gives
# what torch does. None is for an operand that only decides, as all of a comparison's do.
# A branch that is not taken is kept finite, or a second derivative would multiply it by 0 into NaN.
RULES: dict[str, tuple[str | None, ...]] = {
    "+": ("g", "g"),
    "-": ("g", "-g"),
    "negative": ("-g",),
    "*": ("g * b", "g * a"),
    "/": ("g / b", "-g * (y / b)"),
    "//": ("0", "0"),
    "%": ("g", "-g * (a // b)"),
    "**": (
        "0 if b == 0 else g * b * a ** (0 if b == 0 else b - 1)",
        "0 if a == 0 and b >= 0 else g * y * log(real_a)",
    ),
    "where": (None, "g if a else 0", "0 if a else g"),
    "minimum": ("0 if a > b else g / 2 if a == b else g", "0 if a < b else g / 2 if a == b else g"),
    "maximum": ("0 if a < b else g / 2 if a == b else g", "0 if a > b else g / 2 if a == b else g"),
    "clamp": ("g if b <= a <= c else 0", "g if a < b < c else 0", "g if a > c or b > c else 0"),
    "lerp": ("g * (1 - real_c)", "g * c", "g * (real_b - real_a)"),
    "atan2": (
        "g * b / (1 if a == b == 0 else square(a) + square(real_b))",
        "-g * a / (1 if a == b == 0 else square(real_a) + square(b))",
    ),
    "leaky_relu": ("g if a > 0 else g * b", "0 if a > 0 else g * a"),
    "elu": (
        "g if a > 0 else g * b * exp(0 if a > 0 else a)",
        "g * expm1(0 if a > 0 else real_a)",
    ),
    **dict.fromkeys(("sign", "floor", "ceil", "trunc", "round"), ("0",)),
    **dict.fromkeys(("half", "bfloat16", "float", "double"), ("g",)),
    "promote": ("g", None),
    "abs": ("g * sign(a)",),
    "square": ("g * 2 * a",),
    "reciprocal": ("-g * square(y)",),
    "sqrt": ("g / (2 * y)",),
    "rsqrt": ("g * -0.5 * y ** 3",),
    "exp": ("g * y",),
    "exp2": ("g * y * log(2)",),
    "expm1": ("g * exp(a)",),
    "log": ("g / a",),
    "log2": ("g / (a * log(2))",),
    "log10": ("g / (a * log(10))",),
    "log1p": ("g / (1 + a)",),
    "erf": ("g * (2 / sqrt(pi)) * exp(-square(a))",),
    "erfc": ("g * (-2 / sqrt(pi)) * exp(-square(a))",),
    "sin": ("g * cos(a)",),
    "cos": ("-g * sin(a)",),
    "tan": ("g * (1 + square(y))",),
    "asin": ("g * rsqrt(1 - square(a))",),
    "acos": ("-g * rsqrt(1 - square(a))",),
    "atan": ("g / (1 + square(a))",),
    "sinh": ("g * cosh(a)",),
    "cosh": ("g * sinh(a)",),
    "tanh": ("g * (1 - square(y))",),
    "asinh": ("g * rsqrt(square(a) + 1)",),
    "acosh": ("g * rsqrt(square(a) - 1)",),
    "atanh": ("g / (1 - square(a))",),
    "relu": ("0 if a <= 0 else g",),
    "sigmoid": ("g * y * (1 - y)",),
    "silu": ("s = sigmoid(a); g * s * (1 + a * (1 - s))",),
    "softplus": ("g * sigmoid(a)",),
    "mish": ("t = tanh(softplus(a)); g * (t + a * sigmoid(a) * (1 - square(t)))",),
    "hardswish": ("0 if a <= -3 else g * (a / 3 + 0.5) if a < 3 else g",),
    "gelu": ("g * ((1 + erf(a * sqrt(0.5))) / 2 + a * exp(square(a) / -2) * (2 * pi) ** -0.5)",),
    "gelu_tanh": (
        "k = sqrt(2 / pi); t = tanh(k * (a + 0.044715 * a ** 3));"
        "g / 2 * (1 + t + a * (1 - square(t)) * k * (1 + 3 * 0.044715 * square(a)))",
    ),
}
# Its first operand, in the dtype that the two have in common.
_PROMOTE = Operation("promote", PromotionRule.KEEP, "{0}")
_parsed = cache(parse)


def _rules(step: Node) -> Sequence[str | None]:
    operation = step.operation
    assert operation
    if operation.rule in (PromotionRule.TEST, PromotionRule.LOGIC, PromotionRule.BITS):
        return [None] * len(step.operands)
    return RULES["negative" if (operation.name, operation.arity) == ("-", 1) else operation.name]


def dependents(expression: Expression, names: Collection[str]) -> set[Node]:
    """These inputs, and the steps from which a gradient flows back to one of them."""
    found = {expression.inputs[name] for name in names}
    for step in expression.steps:
        if any(rule and n in found for rule, n in zip(_rules(step), step.operands, strict=True)):
            found.add(step)
    return found


class Derivative:
    """The gradients of the inputs `wanted`, from those of the results at the positions `given`.

    `incoming` are the inputs that stand for the latter. `gradients` has the former by name: None
    for one that is zero, and nothing for one that those results do not depend on.
    """

    def __init__(self, forward: Expression, wanted: Collection[str], given: Sequence[int]) -> None:
        self._forward, self._steps = forward, list(forward.steps)
        self._totals: dict[Node, Node | None] = {}
        names = (f"grad_{number}" if number > 1 else "grad" for number in count(1))
        unused = (name for name in names if name not in forward.inputs)
        self.incoming = [Node(next(unused)) for _ in given]
        for position, gradient in zip(given, self.incoming, strict=True):
            self._add(forward.results[position], gradient)
        needed = dependents(forward, wanted)
        for step in (step for step in reversed(forward.steps) if step in self._totals):
            for rule, operand in zip(_rules(step), step.operands, strict=True):
                if rule and operand in needed:
                    self._add(operand, self._substituted(rule, step))
        inputs = {name: forward.inputs[name] for name in wanted}
        self.gradients = {name: self._totals[n] for name, n in inputs.items() if n in self._totals}

    def expression(self, results: Sequence[Node]) -> Expression:
        """It has only the inputs that these gradients need, but every rand() in its place."""
        needed = needed_for(results, self._steps)
        inputs = self._forward.inputs | {node.name: node for node in self.incoming}
        return Expression(
            inputs={name: node for name, node in inputs.items() if node in needed},
            draws=self._forward.draws if needed.intersection(self._forward.draws) else [],
            steps=[step for step in self._steps if step in needed],
            results=list(results),
        )

    def _add(self, node: Node, gradient: Node | None) -> None:
        total = self._totals.get(node)
        both = total and gradient and self._apply(ADD, total, gradient)
        self._totals[node] = both or total or gradient

    def _substituted(self, rule: str, step: Node) -> Node | None:
        if not (gradient := self._totals[step]):
            return None
        meanings = {"g": gradient, "y": step}
        for name, operand in zip("abc", step.operands, strict=False):
            meanings |= {name: operand, f"real_{name}": self._apply(_PROMOTE, operand, gradient)}
        formula = _parsed(rule)
        nodes = {node: meanings[name] for name, node in formula.inputs.items()}
        for part in formula.steps:
            assert part.operation
            nodes[part] = self._apply(part.operation, *(nodes.get(n, n) for n in part.operands))
        result = nodes.get(formula.results[0], formula.results[0])
        return None if result.constant == 0 else result

    def _apply(self, operation: Operation, *operands: Node) -> Node:
        constants = [node.constant for node in operands if node.constant is not None]
        if operation.on_host and len(constants) == len(operands):
            return Node(constant=on_host(operation, constants))
        if operation is WHERE and operands[0].constant is not None:
            return operands[1 if operands[0].constant else 2]
        if operation is POWER and operands[1].constant == 1:
            return operands[0]
        self._steps.append(Node(operation=operation, operands=operands))
        return self._steps[-1]
