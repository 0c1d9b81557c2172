"""Findings are facts, and their words suit the array, the kernel's language and the caller."""

import ast
import dataclasses
import json
import pickle
import re

import pytest
import torch
from support.paths import ROOT

import workbench as wb
from workbench.core import defects, races

SOURCE = """\
#define ROWS 4
constexpr int COLUMNS = 2 * ROWS;
__constant__ float table[2][3];
template <int N> __device__ float in_helper(int t) {
    __shared__ float own[N][N + 1];
    own[1][t % 2] = t;
    return own[0][0];
}
__global__ void k(float* y, int n) {
    int t = threadIdx.x;
    BODY
}"""


def finding_of(body, threads=1):
    kernel = wb.compile(SOURCE.replace("BODY", body)).k
    return wb.inspect(kernel[1, threads], torch.zeros(6, 6), 3).findings[0]


@pytest.mark.parametrize(
    ("declared", "element"),
    [
        ("float s[ROWS][COLUMNS]", "s[3][7]"),
        ("float s[ROWS][COLUMNS + 1]", "s[3][7]"),
        ("double s[5][ROWS][COLUMNS]", "s[3][2][7]"),
        ("short s[ROWS][COLUMNS]", "s[3][7]"),
        ("float s[32]", "s[31]"),
    ],
)
def test_an_element_is_named_by_its_declared_indices(declared, element):
    used = element.replace("[3]", "[n]").replace("[31]", "[28 + n]")
    unset = finding_of(f"__shared__ {declared}; if (n > 9) {element} = 1; y[0] = {used};")
    assert f"reads {element}, which has not been given a value" in unset.message
    race = finding_of(f"__shared__ volatile {declared}; {used} = t;", threads=2)
    assert f"writes {element}, which thread" in race.message
    assert unset.element == race.element == element


@pytest.mark.parametrize(
    ("index", "words"),
    [
        ("[n + 1][0]", "writes s[4][0] (the same address as s[3][8]), but s has 4 by 8 elements"),
        ("[n][8]", "writes s[4][0] (the same address as s[3][8]), but s has 4 by 8 elements"),
        ("[n + 3][2]", "writes s[6][2], but s has 4 by 8 elements"),
        ("[0][n - 4]", "writes s[-1][7] (the same address as s[0][-1]), before the start of s"),
    ],
)
def test_an_address_outside_a_matrix_blames_neither_index(index, words):
    kernel = wb.compile(
        SOURCE.replace("BODY", f"__shared__ volatile float s[4][8]; s{index} = 1;")
    ).k
    with pytest.raises(wb.KernelFault, match=re.escape(words)):
        kernel[1, 1](torch.zeros(1), 3)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y[0] = table[n][1];", "reads table[3][1], but table has 2 by 3 elements"),
        ("float a[2][5] = {}; a[n][1] = 1; y[0] = a[t][t];", "writes a[3][1], but a has 2 by 5"),
        ("y[6 * 6 * n] = 1;", "writes y[108], but y has 36 elements"),
        ("y[t] = in_helper<3>(t / 2);", "own[1][0]"),
    ],
)
def test_other_arrays_have_their_shapes_and_a_pointer_has_none(body, words):
    kernel = wb.compile(SOURCE.replace("BODY", body)).k
    findings = wb.inspect(kernel[1, 2], torch.zeros(6, 6), 3).findings
    assert any(words in found.message for found in findings), findings


def test_the_gpu_names_an_element_as_the_simulator_does(device):
    body = "__shared__ volatile float s[ROWS][COLUMNS]; s[n + 3][2] = 1;"
    launch = wb.compile(SOURCE.replace("BODY", body)).k[1, 1]
    y = torch.zeros(1, device=device)
    launch(y, 0)
    with pytest.raises(wb.KernelFault, match=r"writes s\[6\]\[2\], but s has 4 by 8"):
        launch(y, 3)  # On a GPU this one takes the fast path.


def test_a_finding_holds_facts_and_none_of_the_launchs_memory():
    finding = finding_of("y[100000 * n] = 1;")
    place = dataclasses.astuple(finding.defect.place)
    assert (finding.defect.access, place) == (
        "store",
        ("y", "", "global", (6, 6), 144, 4, False, 1200000, 4, ""),
    )
    assert pickle.loads(pickle.dumps(finding)).defect == finding.defect
    assert finding.message.startswith(f"{finding.summary}. Is `if (i < n)` missing?")


def test_every_defect_has_words():
    folder = ROOT / "workbench/core/explanations"
    text = "\n".join((folder / name).read_text() for name in ("findings.py", "synchronisation.py"))
    known_names = vars(defects) | vars(races)
    matched = [
        known_names[n.cls.attr]
        for n in ast.walk(ast.parse(text))
        if isinstance(n, ast.MatchClass) and isinstance(n.cls, ast.Attribute)
    ]
    classes = (found for found in known_names.values() if isinstance(found, type))
    known = [found for found in classes if issubclass(found, defects.Defect)]
    assert [found for found in known if not issubclass(found, tuple(matched))] == [
        defects.Defect,
        defects.Deadlock,
    ]


@pytest.mark.parametrize(
    ("before", "body", "words"),
    [
        ("__constant__ float w[5][5];", "static const float w[3] = {1, 2, 4}; y[0] = w[n] + ::w[1][1];", "w[3], but w has 3 elements"),
        ("__constant__ float w[3][3];", "static const float w[9] = {1, 2, 4}; y[0] = w[3 * n] + ::w[1][1];", "w[9], but w has 9 elements"),
        ("__device__ float f(int n) { float a[16] = {}; return a[13 + n]; }", "float a[4][4] = {}; y[0] = a[n][0] + f(n);", "a[16], but a has 16 elements"),
        ("__device__ float f(int n) { __shared__ float s[8][4]; return s[5 + n][1]; }", "__shared__ float s[4][8]; s[n][0] = 1; y[0] = f(n) + s[3][n - 3];", "s[8][1]"),
        ("#define TILE(s) __shared__ float s[8][4]\n__global__ void o() { __shared__ float s[4][8]; }", "TILE(s); y[0] = s[5 + n][1];", "s[33], but s has 32 elements"),
        ("typedef float Row[4];", "Row a[3] = {}; y[0] = a[n][1];", "a[3][1]"),
        ("", "__shared__ float2 s[2][2]; s[0][1].x = 1; y[0] = s[0][n - 2].y;", "reads part of s[0][1], which has not"),
    ],
)  # fmt: skip
def test_an_array_never_takes_the_shape_of_another_with_its_name(before, body, words):
    kernel = wb.compile(f"{before}\n__global__ void k(float* y, int n) {{ {body} }}").k
    assert words in wb.inspect(kernel[1, 1], torch.zeros(1), 3).findings[0].message


def test_a_finding_converts_to_json():
    race = finding_of("y[0] += t;", threads=2)
    assert json.loads(json.dumps(dataclasses.asdict(race)))["kind"] == "race"
