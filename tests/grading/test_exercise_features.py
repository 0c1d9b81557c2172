"""What format 2 of an exercise adds: constants, repeats, host code, targets and comparisons."""

import re
from dataclasses import replace

import pytest
from support.paths import ROOT

from workbench.core.errors import ExerciseError
from workbench.core.sources import SourceFile
from workbench.core.target import SIMULATED_CARD, Backend, Device, Target
from workbench.grading import full_size
from workbench.grading.answers import compile_answer
from workbench.grading.exercises import Exercise
from workbench.grading.judging import judge
from workbench.grading.tasks import task_markdown

DOC = (ROOT / "docs/writing-exercises.md").read_text()
DRIVE, COMPARE = (
    re.search(rf"```python\n(def {name}.*?)```", DOC, re.DOTALL)[1] for name in ("drive", "compare")
)
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
LAUNCH = '[[launch]]\ngrid = "cdiv(n, 64)"\nblock = 64\n'


@pytest.fixture
def write(tmp_path):
    def written(name, keys, tables, python, starter, checked="{ n = 1 }, { n = 70 }", version=2):
        sizes = f"checked = [{checked}]\ncounted = {{ n = 64 }}\ntimed = {{ n = 96 }}"
        top = f'format = {version}\ntitle = "A title"\nhints = ["A hint"]\n{keys}'
        files = {
            "exercise.toml": f"{top}\n[sizes]\n{sizes}\n{tables}",
            "reference.py": f"import torch\nimport workbench as wb\n{python}",
            "starter.cu": starter,
            "task.md": "A task.",
        }
        (folder := tmp_path / name).mkdir(exist_ok=True)
        for file, text in files.items():
            (folder / file).write_text(text)
        return Exercise(folder)

    return written


def verdict_on(exercise, text):
    return judge(exercise, SourceFile("", text))[0]


TAPS = "__constant__ float taps[4];"
WEIGH = f"""{TAPS}
__global__ void weigh(const float* x, float* y, int n) {{
    {INDEX}
    if (i < n) y[i] = taps[0] * x[i] + taps[1];
}}"""
WEIGHED = """
def inputs(n): return {"x": torch.randn(n), "y": torch.empty(n), "taps": torch.randn(2)}
def reference(x, taps): return {"y": taps[0] * x + taps[1]}
"""


@pytest.fixture
def weigh(write):
    return write("weigh", 'constants = ["taps"]', LAUNCH, WEIGHED, WEIGH)


def test_constants_are_set_for_every_case(weigh):
    assert verdict_on(weigh, WEIGH).passed
    assert "sets `taps`" in task_markdown(weigh)


def test_a_wrong_tap_is_traced_to_its_line_and_no_further(weigh):
    verdict = verdict_on(weigh, WEIGH.replace("taps[1]", "taps[0]"))
    assert verdict.reasons == ("results",) and verdict.diagnosis.line == 4
    assert "no kernel was given" not in verdict.message and "likelier" not in verdict.message


@pytest.mark.parametrize(
    "text",
    [
        WEIGH.replace("taps", "weights"),
        WEIGH.replace("taps[4]", "taps[1]").replace("taps[1];\n}", "1;\n}"),
        WEIGH.replace(TAPS, "__constant__ const float taps[4] = {1, 2};"),
    ],
)
def test_a_constant_that_cannot_be_set_is_named(weigh, text):
    assert f"Declare it as the starter does:\n    {TAPS}" in verdict_on(weigh, text).message


def test_a_constant_must_be_in_the_starter(write):
    exercise = write("weigh", 'constants = ["gains"]', LAUNCH, WEIGHED, WEIGH)
    with pytest.raises(ExerciseError, match="no __constant__ variable called gains"):
        task_markdown(exercise)


COUNT = f"__global__ void count(int* x, int n, int turn) {{ {INDEX} if (i < n) x[i] += turn; }}"
COUNTED = """
def inputs(n): return {"x": torch.randint(9, (n,), dtype=torch.int32)}
def reference(x, n): return {"x": x + sum(range(n // 10))}
"""


def test_a_repeated_launch_is_told_its_turn(write):
    exercise = write("count", "", f'{LAUNCH}repeat = "n / 10"', COUNTED, COUNT)
    assert verdict_on(exercise, COUNT).passed
    assert "`n / 10` times, with `turn` counting from 0" in task_markdown(exercise)
    assert "launched as count[2, 64] 7 times:" in verdict_on(exercise, COUNT.replace("+= turn", "+= n < 70 ? turn : 1")).message  # fmt: skip


@pytest.mark.parametrize("repeat", ["-1", "1.5", "1000", "2, 2", "m"])
def test_a_repeat_is_a_modest_whole_number(write, repeat):
    with pytest.raises(ExerciseError, match="has repeat ="):
        verdict_on(write("count", "", f'{LAUNCH}repeat = "{repeat}"', COUNTED, COUNT), COUNT)


RELAX = f"""__global__ void relax(const int* x, int* other, int* changed, int n) {{
    {INDEX}
    if (i >= n) return;
    other[i] = min(x[i], i ? x[i - 1] : x[i]);
    if (other[i] != x[i]) atomicOr(changed, 1);
}}"""
RELAXED = """
def inputs(n):
    x = torch.randint(4, (n,), dtype=torch.int32)
    return {"x": x, "other": torch.empty_like(x), "changed": torch.empty(1, dtype=torch.int32)}
def reference(x): return {"x": x.cummin(0).values}
"""


@pytest.fixture
def relax(write):
    def with_driver(driver=DRIVE):
        return write("relax", 'scratch = ["other", "changed"]', "", RELAXED + driver, RELAX)

    return with_driver


def test_the_manuals_host_code_drives_an_answer(relax):
    exercise = relax()
    assert verdict_on(exercise, RELAX).passed
    assert f"```python\n{DRIVE}```" in task_markdown(exercise)
    wrong = verdict_on(exercise, RELAX.replace("atomicOr(changed, 1)", "return"))
    assert wrong.reasons == ("results",) and wrong.show().forms()
    stray = verdict_on(exercise, RELAX.replace("i ? x[i - 1] : x[i]", "x[i - 1]"))
    assert "out-of-bounds" in stray.reasons and stray.show().forms()


def test_a_task_shows_host_code_without_its_annotations(relax):
    driver = "def drive(\n    relax: object,\n    n: int,\n) -> None:\n    # Note:\n    pass"
    assert relax(driver).host_code == "def drive(relax, n):\n    # Note:\n    pass"


def test_a_loop_that_an_answer_never_ends_is_a_wrong_result(relax):
    verdict = verdict_on(relax(), RELAX.replace("other[i] != x[i]", "true"))
    assert (verdict.points, verdict.reasons) == (0, ("results",))
    assert "256 launches, and its loop has not ended" in verdict.message
    assert verdict.show().forms()


@pytest.mark.parametrize("grid", ["changed.item()", "2**20 * (1 - changed.item())", "1 // changed.item()"])  # fmt: skip
def test_host_code_that_fails_on_an_answers_results_fails_the_answer(relax, grid):
    driver = f"""
def drive(relax, x, other, changed, n):
    relax[1, 256](x, other, changed.zero_(), n)
    relax[{grid}, 256](x, other, changed, n)"""
    verdict = verdict_on(relax(driver), RELAX.replace("i >= n", "true"))
    assert verdict.reasons == ("results",) and "could not go on" in verdict.message


@pytest.mark.parametrize(
    ("driver", "words"),
    [
        ("", "must define a function called drive, since"),
        ("def drive(relax, size): pass", r"could not run drive\(\): TypeError"),
    ],
)
def test_host_code_that_fails_at_once_is_the_exercises_fault(relax, driver, words):
    with pytest.raises(ExerciseError, match=words):
        verdict_on(relax(driver), RELAX)


def test_an_answer_with_other_parameter_types_is_told_so(relax):
    verdict = verdict_on(relax(), RELAX.replace("const int* x", "const float* x").replace("min(", "fminf("))  # fmt: skip
    assert verdict.reasons == ("launch",)


LARGEST = """__global__ void largest(const int* x, int* index, int* value, int n) {
    if (blockIdx.x || threadIdx.x) return;
    int best = 0;
    for (int k = 0; k < n; k++) if (x[k] >= x[best]) best = k;
    *index = best, *value = x[best];
}"""
FOUND = """
def inputs(n):
    index, value = torch.empty(1, dtype=torch.int32), torch.empty(1, dtype=torch.int32)
    return {"x": torch.randint(3, (n,), dtype=torch.int32), "index": index, "value": value}
def reference(x): return {"index": x.argmax()[None], "value": x.max()[None]}
"""


@pytest.fixture
def largest(write):
    def with_comparison(compare=COMPARE):
        return write("largest", 'own_comparison = ["index"]', LAUNCH, FOUND + compare, LARGEST)

    return with_comparison


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (">=", ">=", "passed"),
        (">=", ">", "passed"),
        ("*index = best", "*index = n", "index is not a position in x."),
        ("*index = best", "*index = best ? best - 1 : 0", "not one of the right answers"),
        ("*value = x[best]", "*value = 7", "value"),
    ],
)
def test_the_manuals_comparison_accepts_any_right_answer(largest, old, new, said):
    verdict = verdict_on(largest(), LARGEST.replace(old, new))
    assert said in repr(verdict) and verdict.passed == (said == "passed")
    assert verdict.show().forms()


def test_a_comparison_that_an_answer_breaks_fails_the_answer(largest):
    exercise = largest('def compare(got, x): return x[got["index"]] == x.max()')
    assert "could not be checked" in verdict_on(exercise, LARGEST.replace("*index = best,", "")).message  # fmt: skip


@pytest.mark.parametrize(
    ("compare", "words"),
    [
        ("", "must define a function called compare"),
        ("def compare(got): pass", "must return True, False or a sentence"),
        ("def compare(got): return False", "does not accept the results of its own"),
        ("def compare(got): return got['nothing']", "raised KeyError in compare"),
    ],
)
def test_a_faulty_comparison_is_the_exercises_fault(largest, compare, words):
    with pytest.raises(ExerciseError, match=words):
        verdict_on(largest(compare), LARGEST)


PRODUCT = """#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;
__global__ void product(const __nv_bfloat16* a, float* c) {
    fragment<matrix_a, 16, 16, 16, __nv_bfloat16, row_major> left;
    fragment<matrix_b, 16, 16, 16, __nv_bfloat16, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, a, 16);
    load_matrix_sync(right, a, 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, 16, mem_row_major);
}"""
BY_HAND = """#include <cuda_bf16.h>
__global__ void product(const __nv_bfloat16* a, float* c) {
    for (int i = threadIdx.x; i < 256; i += 32) {
        float sum = 0;
        for (int k = 0; k < 16; k++) sum += float(a[i / 16 * 16 + k]) * float(a[k * 16 + i % 16]);
        c[i] = sum;
    }
}"""
MULTIPLIED = """
def inputs(): return {"a": torch.randint(9, (16, 16)).bfloat16(), "c": torch.empty(16, 16)}
def reference(a): return {"c": a.float() @ a.float()}
"""
ON_TENSOR_CORES = """[[launch]]
grid = 1
block = 32
[[budget]]
counter = "tensor_flops"
at_least = "2 * 16 * 16 * 16"
advice = "Use wmma."
"""


@pytest.fixture
def product(write):
    return write("product", 'target = "A100"', ON_TENSOR_CORES, MULTIPLIED, BY_HAND, "{ n = 1 }")


def test_an_exercise_can_ask_for_a_newer_cards_tensor_cores(product, capsys):
    verdict, answer = judge(product, SourceFile("", PRODUCT))
    assert verdict.passed and "For an A100 or newer" in task_markdown(product)
    assert list(answer.for_this_machine().kernels) == ["product"]
    assert "needs a newer GPU" not in "".join(capsys.readouterr())
    slow = verdict_on(product, BY_HAND)
    assert slow.reasons == ("tensor_flops",)
    assert "without tensor cores" in " ".join(slow.show().forms()["text/plain"].split())


def test_an_older_gpu_does_not_time_it(product, monkeypatch):
    older = Target(Backend.GPU, Device("cuda"), replace(SIMULATED_CARD, name="Tesla T4"))
    monkeypatch.setattr(full_size, "current_target", lambda: older)
    run = full_size.run_full_size(compile_answer(product, SourceFile("", PRODUCT)), 0)
    assert not run.problem and "needs an A100 or newer" in str(run)


@pytest.mark.parametrize(
    "header", ["cuda_pipeline.h", "cuda/pipeline", "cuda/barrier", "cooperative_groups/memcpy_async.h"]
)  # fmt: skip
@pytest.mark.slow
def test_an_answer_may_include_the_headers_for_asynchronous_copies(product, header):
    assert verdict_on(product, f"#include <{header}>\n{PRODUCT}").passed


@pytest.mark.parametrize(
    ("keys", "tables", "words"),
    [
        ('target = "A100"', LAUNCH, "target needs `format = 2`"),
        ("", f"{LAUNCH}repeat = 2", "repeat needs `format = 2`"),
        ("", ON_TENSOR_CORES, "tensor_flops needs `format = 2`"),
        ("", "", "at least one"),
    ],
)
def test_format_1_has_none_of_this(write, keys, tables, words):
    with pytest.raises(ExerciseError, match=words):
        write("count", keys, tables, COUNTED, COUNT, version=1)


@pytest.mark.gpu
def test_on_a_gpu_each_kind_is_checked_and_timed(weigh, relax, largest):
    for exercise, text in ((weigh, WEIGH), (relax(), RELAX), (largest(), LARGEST)):
        run = full_size.run_full_size(compile_answer(exercise, SourceFile("", text)), 0)
        assert (run.problem, run.seconds > 0) == ("", True)
