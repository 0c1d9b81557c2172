"""`%%cuda` and how results show in IPython."""

import pytest
import torch

PROGRAM = """__global__ void twice(int* x) { x[threadIdx.x] *= FACTOR; }
int main(int argc, char** argv) {
    int* x;
    cudaMallocManaged(&x, sizeof(int));
    *x = atoi(argv[1]);
    twice<<<1, THREADS>>>(x);
    cudaDeviceSynchronize();
    printf("%d\\n", *x);
}"""


@pytest.mark.slow
def test_a_cell_with_a_main_is_run(run_cell, shell):
    run_cell("%%cuda --name settings -DFACTOR=2\n#define UNUSED")
    line = '%%cuda --use settings --timeit -c "-arch=sm_75 -DTHREADS={}" --timeout 30 -- 21'
    error, shown = run_cell(f"{line.format(1)}\n{PROGRAM}")
    assert (error, shown.splitlines()[0]) == (None, "42")
    assert "--timeit has no effect" in shown
    assert shell.user_ns["twice"].name == "twice"
    error, _ = run_cell(f"{line.format(2)}\n{PROGRAM}")
    assert [(found.kind, found.line) for found in error.findings] == [("out-of-bounds", 2)]


@pytest.mark.parametrize(
    ("line", "words"),
    [("--nvcc", "has a main"), ("--timeout soon", "number of seconds"), ("-- 1", "has a main")],
)
def test_a_programs_options_are_checked(run_cell, square_source, line, words):
    assert words in str(run_cell(f"%%cuda {line}\n{square_source}")[0])


@pytest.mark.slow
def test_a_cell_binds_its_torch_wrappers(run_cell, shell, square_source):
    wrapper = """torch::Tensor squared(torch::Tensor x) {
        auto y = torch::empty_like(x);
        square<<<1, 32>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
        return y;
    }"""
    error, shown = run_cell(f"%%cuda\n#include <torch/extension.h>\n{square_source}{wrapper}")
    assert error is None
    assert "Compiled the function squared(torch::Tensor x)" in shown
    run_cell("y = squared(torch.full((2,), 3.0, device=wb.device)); square[1, 2](y, y, 2)")
    assert shell.user_ns["y"].tolist() == [81, 81]


def test_a_cell_binds_its_kernels(run_cell, shell, square_source):
    error, shown = run_cell(f"%%cuda -DUNUSED=1\n{square_source}\n__device__ float weights[2];")
    assert error is None
    assert shown == "Compiled square(const float* x, float* y, int n)\n"
    assert "weights" not in shell.user_ns
    run_cell("x = torch.full((3,), 2.0); square[1, 4](x, x, 3)")
    assert shell.user_ns["x"].tolist() == [4, 4, 4]
    assert shell.user_ns["square"].module.weights.get().tolist() == [0, 0]


@pytest.mark.parametrize(("above", "line"), [("", 3), ("\n\n", 5)])
def test_an_error_has_the_editors_line_and_no_traceback(run_cell, above, line):
    error, shown = run_cell(f"{above}%%cuda\n__global__ void k() {{\n    oops;\n}}")
    assert error.line == line
    assert f"{line} |     oops;" in shown
    assert "Traceback" not in shown
    assert ".py" not in shown


def test_a_launch_error_shows_only_the_learners_line_of_python(run_cell, square_source):
    run_cell(f"%%cuda\n{square_source}")
    _, shown = run_cell("def f():\n    square[1, 1](1, 2)\nf()")
    assert "takes 3 arguments" in shown
    assert shown.rstrip().endswith("square[1, 1](1, 2)")
    assert "Traceback" not in shown


def test_cells_compile_alone_unless_they_share(run_cell, shell):
    run_cell(
        "%%cuda --name base -DONE=1\n__device__ int one() { return ONE; }\n__global__ void b() {}"
    )
    run_cell("%%cuda --name more --use base\n__device__ int two() { return one() + one(); }")
    kernel = "__global__ void k(int* y) { y[0] = one() + two(); }"
    assert "--use helpers" in run_cell(f"%%cuda\n{kernel}")[1]
    assert run_cell(f"%%cuda --use=more --use base\n{kernel}") == (None, "Compiled k(int* y)\n")
    y = torch.zeros(1, dtype=torch.int32)
    shell.user_ns["k"][1, 1](y)
    assert y.item() == 3


def test_a_named_cell_keeps_its_host_code_for_programs(run_cell):
    helper = '#include <cstdio>\nvoid greet() { printf("hello"); }'
    assert "will not run" in run_cell(f"%%cuda\n{helper}")[1]
    assert "will not run" not in run_cell(f"%%cuda --name greeting\n{helper}")[1]


def test_a_fault_in_a_shared_helper_names_its_cell(run_cell):
    run_cell("%%cuda --name helpers\n__device__ float get(float* x) { return x[5]; }")
    run_cell("%%cuda --use helpers\n__global__ void k(float* x) { x[0] = get(x); }")
    assert "cell helpers, line 2: thread 0" in run_cell("k[1, 1](torch.ones(1))")[1]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--use absent", "No cell is named 'absent'"),
        ("--name", "needs a name"),
        ("--name a --use a", "use itself"),
        ("--fast", "not an option here"),
    ],
)
def test_wrong_options(run_cell, line, words):
    error, shown = run_cell(f"%%cuda {line}\n__global__ void k() {{}}")
    assert error and words in shown


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("__global__ void sum() {}", "hides Python's own sum()"),
        ("__global__ void math() {}", "hides the module math"),
        ("__global__ void lambda() {}", "cannot have a variable called lambda"),
        ("__device__ int helper() { return 1; }", "this cell has no kernel"),
    ],
)
def test_notes(run_cell, body, words):
    error, shown = run_cell(f"%%cuda\n{body}")
    assert error is None and words in shown


CHECK = "wb.check(torch.neg, torch.{}, lambda n: (torch.rand(n),), sizes=[3])"


def test_a_failed_check_shows_once_wherever_it_is(run_cell):
    failing = CHECK.format("abs")
    for cell in (failing, f"{failing}\npass", f"result = {failing}", "result"):
        assert run_cell(cell)[1].count("Failed at n = 3") == 1
    assert run_cell(CHECK.format("neg"))[1].count("Passed") == 1
