"""The variables of random programs, against Python running the same lines."""

import random
import sys
from itertools import pairwise

import pytest
import torch

import workbench as wb
from workbench.debugger.values import OPTIMISED_AWAY

NAMES = ("a", "b", "c")
HEADING = ("__global__ void k(int* y) {", "def k(t):")


def used(name, indent):
    """The compiler drops a value that nothing uses."""
    return f"y[t] += {name};", f"{indent}{name} = {name}"


def program(rng):
    """Pairs of a line of C++ and the same line in Python."""
    rows = [HEADING, ("int t = threadIdx.x;", " t = t")]
    for k, name in enumerate(NAMES):
        rows += [(f"int {name} = t + {k};", f" {name} = t + {k}"), used(name, " ")]

    def value(names):
        left, right = rng.choices(names, k=2)
        return rng.choice([left, str(rng.randrange(9)), f"({left} + {right} * 3 + 1) % 11"])

    def block(depth, names, is_in_loop):
        indent = " " * depth
        for _ in range(rng.randint(1, 4)):
            kind = rng.choice(["set", "set", "new", "if", "for"] if depth < 4 else ["set"])
            fresh, test = f"v{len(rows)}", f"({value(names)} + t) % 3 == {rng.randrange(3)}"
            if kind in ("set", "new"):
                name, text = rng.choice(NAMES) if kind == "set" else fresh, value(names)
                declared = "int " if kind == "new" else ""
                rows.append((f"{declared}{name} = {text};", f"{indent}{name} = {text}"))
                rows.append(used(name, indent))
                names = [*names, name]
            elif kind == "for":
                heading = f"for (int {fresh} = 0; {fresh} < 3; {fresh}++) {{"
                rows.append((heading, f"{indent}for {fresh} in range(3):"))
                block(depth + 1, [*names, fresh], True)
                rows.append(("}", ""))
            else:
                rows.append((f"if ({test}) {{", f"{indent}if {test}:"))
                block(depth + 1, names, is_in_loop)
                if is_in_loop and rng.random() < 0.4:
                    jump = rng.choice(["break", "continue"])
                    rows.append((f"{jump};", f"{indent} {jump}"))
                if rng.random() < 0.5:
                    rows.append(("} else {", f"{indent}else:"))
                    block(depth + 1, names, is_in_loop)
                rows.append(("}", ""))

    for _ in range(3):
        block(1, ["t", *NAMES], False)
    return [*rows, ("y[t] = a + b + c;", " return a + b + c"), ("}", "")]


def python_steps(source, thread):
    """Each line that runs, with the variables after it."""
    scope, seen = {}, []
    exec(source, scope)

    def trace(frame, event, _):
        seen.append((frame.f_lineno, dict(frame.f_locals)))
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        scope["k"](thread)
    finally:
        sys.settrace(earlier)
    return [(line, after) for (line, _), (_, after) in pairwise(seen[1:])]


@pytest.mark.parametrize("seed", range(12))
def test_each_step_has_the_variables_that_the_source_gives(seed):
    cpp, python = zip(*program(random.Random(seed)), strict=True)
    run = wb.debug(wb.compile("\n".join(cpp), options="-w").k[1, 4], torch.zeros(4).int())
    coded = {
        found.locations[0].line
        for found in run.launches[0].build.positions
        if found.opcode != "bra"
    }
    coded |= {line for line, text in enumerate(cpp, 1) if text in ("break;", "continue;")}
    # C++ tests a loop's counter once more, with a value that Python's never has.
    compared = {line for line in coded if not cpp[line - 1].startswith("for")}
    for thread in range(4):
        expected, steps = (
            [(line, found) for line, found in side if line in compared]
            for side in (
                python_steps("\n".join(python), thread),
                [(step.line, step.variables) for step in run.thread(0, thread)],
            )
        )
        assert [line for line, _ in steps] == [line for line, _ in expected]
        for (line, variables), (_, right) in zip(steps, expected, strict=True):
            del variables["y"]
            known = {name: found for name, found in variables.items() if found != OPTIMISED_AWAY}
            assert known == {name: right[name] for name in known}, line
            assert line < 7 or {"t", *NAMES} <= variables.keys()
