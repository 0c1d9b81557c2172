"""Learners run cells again and out of order. No cell may then silently get another's state."""

import ast
import re
from collections import defaultdict

import nbformat
import pytest
from support.lessons import LESSONS
from support.paths import ROOT

KERNEL = re.compile(r"__global__ void(?: __launch_bounds__\([^)]*\))? (\w+)\(")
SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
CHANGES = re.compile(r"register_\w+|update|append|extend|add|insert|pop|clear|setdefault")


def names_in(node):
    """Yields "bind", "read" or, inside a function, "later", with a global's name, in run order."""
    if isinstance(node, ast.Name):
        yield ("read" if isinstance(node.ctx, ast.Load) else "bind"), node.id
    elif isinstance(node, ast.alias):
        yield "bind", node.asname or node.name
    elif isinstance(node, ast.arg):
        yield "bind", node.arg
    else:
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Assign | ast.NamedExpr):
            children.reverse()
        found = [name for child in children for name in names_in(child)]
        if isinstance(node, ast.AugAssign):
            yield from (("read", name) for _, name in found)
        if isinstance(node, (*SCOPES, ast.FunctionDef, ast.ClassDef)):
            local = {name for use, name in found if use == "bind"}
            use = "read" if isinstance(node, SCOPES) else "later"
            found = [(use, name) for _, name in found if name not in local]
            if not isinstance(node, SCOPES):
                found.append(("bind", node.name))
        yield from found


def changed_by(tree):
    """Names of the objects that the cell adds to. A function may register, and test, at each call."""
    for statement in tree.body:
        is_function = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        free = {name for use, name in names_in(statement) if use != "bind"}
        for node in ast.walk(statement):
            if isinstance(node, ast.Attribute) and CHANGES.fullmatch(node.attr):
                is_trial = is_function and node.attr.startswith("register_")
                if is_trial and node not in statement.decorator_list:
                    continue
            elif not (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)):
                continue
            if isinstance(node.value, ast.Name) and node.value.id in free:
                yield node.value.id


def hazards(cells):
    binders, inherited, kernels, found = defaultdict(set), set(), set(), set()
    for number, code in enumerate(cells):
        if code.startswith("%"):
            kernels.update(names := KERNEL.findall(code))
            for name in names:
                binders[name].add(number)
            continue
        if code == "verdict.show()":  # Lesson 1 shows that this draws the latest answer.
            continue
        tree = ast.parse(code)
        for use, name in names_in(tree):
            if use == "bind":
                binders[name].add(number)
            elif use == "later" or number not in binders[name]:
                inherited.add(name)
        found |= {
            f"{name} is changed outside its cell"
            for name in changed_by(tree)
            if number not in binders[name]
        }
    if "verdict" in inherited:
        found.add("verdict is that of whichever answer ran last")
    shared = (name for name in inherited | kernels if len(binders[name]) > 1)
    return found | {f"{name} is set by several cells" for name in shared}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lessons_cells_can_run_in_any_order(lesson):
    cells = [c.source for c in nbformat.read(lesson, as_version=4).cells if c.cell_type == "code"]
    for number, code in enumerate(cells):
        if named := re.match(r"%%exercise (\w+)", code):
            cells[number] += (ROOT / "exercises" / named[1] / "solution.cu").read_text()
    assert hazards(cells) == set()


def test_the_pytorch_pages_cells_can_run_in_any_order():
    page = (ROOT / "docs" / "pytorch.md").read_text()
    cells = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert cells
    assert hazards(cells) == set()


@pytest.mark.parametrize(
    ("cells", "hazard"),
    [
        (["passed = bool(verdict)"], "verdict is that of whichever answer ran last"),
        (["%%cuda\n__global__ void k() {}", "%%exercise e\n__global__ void k() {}"], "k is set by several cells"),
        (["%%cuda\n__global__ void k() {}", "k = 1"], "k is set by several cells"),
        (["x = 1", "print(x)", "x = 2"], "x is set by several cells"),
        (["x = 1", "x = x + 1"], "x is set by several cells"),
        (["n = 1\ndef f(): return n", "for n in (1, 2): pass"], "n is set by several cells"),
        (["@custom_op\ndef op(): pass", "op.register_autograd(f)"], "op is changed outside its cell"),
        (["@custom_op\ndef op(): pass", "@op.register_fake\ndef f(): pass"], "op is changed outside its cell"),
        (["rungs = {}", "def climb(new): rungs.update(new)"], "rungs is changed outside its cell"),
        (["rungs = {}", "rungs['a'] = 1"], "rungs is changed outside its cell"),
    ],
)  # fmt: skip
def test_each_kind_of_hazard_is_found(cells, hazard):
    assert hazards(cells) == {hazard}
