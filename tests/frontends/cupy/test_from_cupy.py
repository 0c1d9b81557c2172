"""`wb.from_cupy`. `make test-oldest-cupy` runs this file on CuPy 14.0 too."""

import inspect
import math
import runpy
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from IPython.core.interactiveshell import InteractiveShell
from support import simulated_guard
from support.paths import ROOT

import workbench as wb
from workbench.frontends.cupy import private
from workbench.runtime.copies import copy_arrays

cupy = pytest.importorskip("cupy")
jit = pytest.importorskip("cupyx.jit")

TILE = 8
FULL_WARP = 0xFFFFFFFF


def rawkernel(**options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # CuPy calls it experimental.
        return jit.rawkernel(**options)


def line_of(jit_function, text):
    lines, first = inspect.getsourcelines(jit_function)
    (index,) = [k for k, line in enumerate(lines) if text in line]
    return first + index


def fresh(jit_function):
    """A kernel that has had no launch."""
    return wb.from_cupy(rawkernel()(jit_function.__wrapped__))


@rawkernel()
def square(x, y, n):
    i = jit.grid(1)
    if i < n:
        y[i] = x[i] * x[i]


@rawkernel()
def unguarded_square(x, y):
    i = jit.grid(1)
    y[i] = x[i] * x[i]


@rawkernel()
def copy_matrix(a, b):
    column, row = jit.grid(2)
    if row < a.shape[0] and column < a.shape[1]:
        b[row][column] = a[row, column]


@rawkernel()
def matmul(a, b, c):
    a_tile = jit.shared_memory(cupy.float32, TILE * TILE)
    b_tile = jit.shared_memory(cupy.float32, TILE * TILE)
    tx, ty = cupy.int32(jit.threadIdx.x), cupy.int32(jit.threadIdx.y)
    column, row = jit.grid(2)
    rows, inner = a.shape[0], a.shape[1]
    total = 0.0
    for start in range(0, inner, TILE):
        a_tile[ty * TILE + tx] = a[row, start + tx] if row < rows and start + tx < inner else 0.0
        has_b = start + ty < inner and column < b.shape[1]
        b_tile[ty * TILE + tx] = b[start + ty, column] if has_b else 0.0
        jit.syncthreads()
        for k in jit.range(TILE, unroll=True):
            total += a_tile[ty * TILE + k] * b_tile[k * TILE + tx]
        jit.syncthreads()
    if row < rows and column < c.shape[1]:
        c[row, column] = total


@rawkernel(device=True)
def warp_sum(value):
    offset = jit.warpsize // 2
    while offset > 0:
        value += jit.shfl_down_sync(FULL_WARP, value, cupy.uint32(offset))
        offset //= 2
    return value


@rawkernel()
def total_of(x, total):
    partial = jit.shared_memory(cupy.int32, None)
    own = 0
    for i in range(jit.grid(1), x.size, jit.gridsize(1)):
        own += x[i]
    own = warp_sum(own)
    if jit.laneid() == 0:
        partial[jit.threadIdx.x // 32] = own
    jit.syncthreads()
    if jit.threadIdx.x < jit.blockDim.x // 32:
        jit.atomic_add(total, 0, partial[jit.threadIdx.x])


@rawkernel()
def sum_odd_until_zero(rows, sums):
    r = jit.grid(1)
    if r >= len(rows):
        return
    total = 0
    for k in range(rows.shape[1]):
        if rows[r, k] == 0:
            break
        if rows[r, k] % 2 == 0:
            continue
        total += rows[r, k]
    sums[r] = total


@rawkernel()
def scale(x, factor):
    x[jit.grid(1)] *= factor


def squared(x):
    y = torch.empty_like(x)
    wb.from_cupy(square)[wb.blocks(x.numel(), 128), 128](x, y, x.numel())
    return y


def test_it_is_a_kernel(device):
    kernel = wb.from_cupy(square)
    assert isinstance(kernel, wb.Kernel)
    assert kernel.name == "square"
    assert wb.from_cupy(square) is kernel
    x = torch.randn(1000, device=device)
    assert torch.equal(squared(x), x * x)


@pytest.mark.parametrize("dtype", ["float64", "float16", "int64", "uint8", "bool", "complex64"])
def test_dtypes(device, dtype):
    x = torch.arange(11, device=device).to(getattr(torch, dtype))
    x = x + 2j if x.is_complex() else x
    assert torch.equal(squared(x), x * x)


def test_tiles_in_shared_memory(device):
    a, b = torch.randn(13, 21, device=device), torch.randn(21, 10, device=device)
    c = torch.empty(13, 10, device=device)
    wb.from_cupy(matmul)[(2, 2), (TILE, TILE)](a, b, c)
    torch.testing.assert_close(c, (a.double() @ b.double()).float())


def test_shuffles_atomics_helpers_and_dynamic_shared_memory(device):
    x = torch.randint(-50, 50, (1000,), dtype=torch.int32, device=device)
    total = torch.zeros(1, dtype=torch.int32, device=device)
    launch = wb.from_cupy(total_of)[3, 128, 16]
    report = wb.inspect(launch, x, total)
    assert (report.findings, report.notes) == ([], [])
    launch(x, total)
    assert total.item() == x.sum().item()


def test_break_and_continue(device):
    rows = torch.tensor([[1, 2, 3, 0, 5], [0, 1, 1, 1, 1], [7, 4, 9, 6, 1]], dtype=torch.int32)
    sums = torch.empty(3, dtype=torch.int32, device=device)
    wb.from_cupy(sum_odd_until_zero)[1, 32](rows.to(device), sums)
    assert sums.tolist() == [4, 0, 17]


def test_other_atomics(device):
    @rawkernel()
    def tally(halves, largest, lock):
        i = cupy.int32(jit.grid(1))
        jit.atomic_add(halves, i % 3, 0.5)
        jit.atomic_max(largest, (0, i % 2), i)
        jit.atomic_cas(lock, 0, 0, 7)

    halves = torch.zeros(3, dtype=torch.float16, device=device)
    largest = torch.zeros(1, 2, dtype=torch.int32, device=device)
    lock = torch.zeros(1, dtype=torch.int16, device=device)
    wb.from_cupy(tally)[2, 30](halves, largest, lock.view(torch.uint16))
    assert (halves.tolist(), largest.tolist(), lock.item()) == ([10, 10, 10], [[58, 59]], 7)


def test_ufuncs_constants_and_tuples(device):
    @rawkernel(device=True)
    def extremes(a, b):
        return min(a, b), max(a, b), a - b

    @rawkernel()
    def assorted(x, y):
        i = jit.grid(1)
        low, high, _ = extremes(x[i], 0.0)
        y[i, 0] = cupy.exp(low) + cupy.sqrt(high) + x[i] ** 2 + y.shape[-1]
        y[i, 1] = -math.inf
        y[i, 2] = math.nan

    x, y = torch.randn(8, device=device), torch.empty(8, 3, device=device)
    wb.from_cupy(assorted)[1, 8](x, y)
    torch.testing.assert_close(y[:, 0], x.clamp(max=0).exp() + x.clamp(min=0).sqrt() + x**2 + 3)
    assert y[:, 1].isneginf().all() and y[:, 2].isnan().all()


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[1::2, 2:7:3],
        lambda a: a[2].expand(4, 9),
        lambda a: a[:1].T,
        lambda a: a[:0],
    ],
    ids=["transposed", "sliced", "expanded", "one column", "empty"],
)
def test_strided_tensors(device, view):
    a = view(torch.randn(6, 9, device=device))
    b = torch.zeros(a.shape, device=device)
    wb.from_cupy(copy_matrix)[1, (16, 16)](a, b)
    assert torch.equal(a, b)


def test_numpy_arrays_with_negative_strides():
    a, whole = np.arange(54.0).reshape(6, 9)[::-2, ::2], np.zeros((3, 10))
    wb.from_cupy(copy_matrix)[1, (16, 16)](a, whole[:, ::-2])
    assert np.array_equal(whole[:, ::-2], a)
    assert not whole[:, ::2].any()


def test_no_dimensions_and_three(device):
    @rawkernel()
    def add_one_number(volume, number):
        i, j, k = jit.grid(3)
        volume[i, j][k] += number[()]

    volume = torch.arange(24.0, device=device).reshape(2, 3, 4)
    expected = volume + 5
    wb.from_cupy(add_one_number)[1, (2, 3, 4)](volume, torch.tensor(5.0, device=device))
    assert torch.equal(volume, expected)


@pytest.mark.parametrize(
    ("number", "ctype"),
    [
        (3, "int"),
        (2**40, "long long"),
        (True, "bool"),
        (0.1, "float"),
        (np.float64(0.1), "double"),
        (np.float16(0.5), "float"),
        (np.uint8(200), "unsigned char"),
        (np.bool_(True), "bool"),
    ],
)
def test_numbers_are_typed_as_cupy_types_them(device, number, ctype):
    x, kernel = torch.ones(1, dtype=torch.float64, device=device), wb.from_cupy(scale)
    kernel[1, 1](x, number)
    assert kernel.signature.endswith(f", {ctype} factor)")
    assert x.item() == (float(np.float32(number)) if type(number) is float else number)


def test_numpy_mode_and_complex_numbers(device):
    x = torch.ones(1, dtype=torch.complex128, device=device)
    wb.from_cupy(rawkernel(mode="numpy")(scale.__wrapped__))[1, 1](x, 0.1 + 0.2j)
    assert x.item() == 0.1 + 0.2j


@pytest.mark.slow
def test_cub_and_cooperative_groups(device):
    @rawkernel()
    def block_sum(x, y):
        block = jit.cg.this_thread_block()
        Reduce = jit.cub.BlockReduce[cupy.float32, 64]
        storage = jit.shared_memory(Reduce.TempStorage, 1)
        total = Reduce(storage[0]).Sum(x[block.thread_rank()])
        block.sync()
        if block.thread_rank() == 0:
            y[0] = total

    x, y = torch.arange(64.0, device=device), torch.zeros(1, device=device)
    wb.from_cupy(block_sum)[1, 64](x, y)
    assert y.item() == 2016


def test_shared_arrays_can_be_named_like_cudas_functions(device):
    @rawkernel()
    def rotate(x):
        y0 = jit.shared_memory(cupy.float32, 4)
        y1 = jit.shared_memory(cupy.float32, None)
        t = jit.threadIdx.x
        y0[t] = x[t]
        jit.syncthreads()
        y1[t] = y0[(t + 3) % 4]
        x[t] = y1[t]

    x = torch.arange(4.0, device=device)
    wb.from_cupy(rotate)[1, 4, 16](x)
    assert x.tolist() == [3, 0, 1, 2]


def test_names_that_cuda_has_taken_or_cannot_spell():
    def double(größe):
        größe[0] *= 2

    def удвоить(x):
        x[0] *= 2

    x = np.ones(1)
    for function in (double, удвоить):
        wb.from_cupy(rawkernel()(function))[1, 1](x)
    assert x[0] == 4


def test_every_gpus_build_has_the_kernel():
    """Thrust puts the architecture into the mangled name of its complex type."""
    entry = wb.from_cupy(scale)._family.select((np.ones(1, np.complex64), 2.0))
    assert entry.signature.symbol in simulated_guard.code_for(entry, 90).symbols


def test_the_example_in_the_manual(tmp_path):
    page = (ROOT / "docs" / "cupy.md").read_text()
    script = tmp_path / "example.py"
    script.write_text(page.partition("```python\n")[2].partition("```")[0])
    with warnings.catch_warnings():
        warnings.simplefilter(
            "error", RuntimeWarning
        )  # CuPy's, of a decorator that it does not know.
        names = runpy.run_path(str(script))
    assert torch.equal(names["y"], names["x"] ** 2)


def test_a_repeated_launch_translates_and_compiles_nothing(device, nothing_compiles, monkeypatch):
    squared(torch.ones(10, device=device))
    wb.from_cupy(square)[1, 32](np.ones(3), np.ones(3), 3)
    nothing_compiles()
    monkeypatch.setattr(private, "transpile", lambda *_: pytest.fail("translated again"))
    assert squared(torch.full((300,), 2.0, device=device)).sum() == 1200
    wb.from_cupy(square)[1, 32](np.ones(5), np.ones(5), np.int32(5))


def test_cupy_is_left_as_it_was():
    from cupyx.jit import _compile

    before = dict(vars(_compile)), dict(vars(cupy._core))
    fresh(total_of)[1, 32, 4](np.ones(4, np.int32), np.zeros(1, np.int32))
    with pytest.raises(wb.CompileError):
        fresh(square)[1, 1](1, 2, 3)
    assert (vars(_compile), vars(cupy._core)) == before


# What it shows


def test_source_and_figures_follow_the_latest_launch():
    kernel = fresh(square)
    assert repr(kernel) == "kernel square(x, y, n)"
    assert "square(x, y, n)" in kernel._repr_html_()
    with pytest.raises(wb.WorkbenchError, match="Launch it once"):
        _ = kernel.registers
    kernel[1, 4](np.ones(4), np.ones(4), 4)
    assert "__global__ void square(CArray<double, 1, true, true> x," in kernel.source
    assert f"// line {line_of(square, 'if i')}: if i < n:\n  if (" in kernel.source
    assert "guess" not in kernel.source
    assert "mul.f64" in kernel.ptx
    kernel[1, 4](np.ones(4, np.int32), np.ones(4, np.int32), 4)
    assert "CArray<int, 1" in kernel.source
    assert kernel.registers > 0 and kernel.occupancy().fraction == 1
    assert "registers" in repr(kernel) and "PTX" in kernel._repr_html_()


@pytest.mark.parametrize(
    ("function", "parameters"),
    [
        (square, "CArray<float, 1, true, true> y, int n)"),
        (matmul, "CArray<float, 2, true, true> c)"),
        (copy_matrix, "CArray<float, 2, true, true> b)"),
        (total_of, "CArray<int, 1, true, true> total)"),
    ],
)
def test_before_a_launch_the_source_is_a_labelled_guess(function, parameters):
    source = fresh(function).source
    assert "are a guess" in source and parameters in source


def test_source_when_no_guess_translates():
    @rawkernel()
    def gather(x, indices, y):
        y[0] = cupy.exp(x[indices[0]]) + no_such_name  # noqa: F821

    assert "launch it first" in wb.from_cupy(gather).source


# Findings


def fault_of(launch, *values):
    with pytest.raises(wb.KernelFault) as fault:
        launch(*values)
    return fault.value.findings[0]


def test_an_overrun_names_the_python_line(device):
    x, y = torch.ones(100, device=device), torch.ones(128, device=device)
    found = fault_of(wb.from_cupy(unguarded_square)[1, 128], x, y)
    assert (found.kind, found.kernel, found.thread) == (
        "out-of-bounds",
        "unguarded_square",
        (100, 0, 0),
    )
    assert (found.file, found.line) == ("test_from_cupy.py", line_of(unguarded_square, "y[i]"))
    assert "reads x[100], but x has 100 elements" in found.message
    assert "`if i < n:`" in found.message
    assert str(found).endswith("|     y[i] = x[i] * x[i]")


def test_the_extent_of_a_strided_array(device):
    x, y = torch.ones(100, device=device)[:20:2], torch.ones(11, device=device)
    found = fault_of(wb.from_cupy(unguarded_square)[1, 11], x, y)
    assert found.thread == (10, 0, 0)
    assert "x[20] counts the elements of x along its memory" in found.message


def test_a_fault_in_a_helper_names_the_helpers_line(device):
    @rawkernel(device=True)
    def left_of(values, i):
        return values[i - 1]

    @rawkernel()
    def differences(x, y):
        i = cupy.int32(jit.grid(1))
        y[i] = x[i] - left_of(x, i)

    x, y = torch.ones(2, 8, device=device)
    found = fault_of(wb.from_cupy(differences)[1, 8], x, y)
    assert found.line == line_of(left_of, "return")
    assert "reads x[-1]" in found.message


def test_shared_arrays_have_the_learners_names(device):
    x, total = torch.ones(256, dtype=torch.int32, device=device).split([255, 1])
    found = fault_of(wb.from_cupy(total_of)[1, 128, 8], x, total)
    assert found.line == line_of(total_of, "// 32] = own")
    assert "writes partial[2], but the launch gave partial 8 bytes" in found.message


def test_a_race_names_both_lines():
    @rawkernel()
    def reverse(x):
        tile = jit.shared_memory(cupy.float32, 64)
        t = jit.threadIdx.x
        tile[t] = x[t]
        x[t] = tile[63 - t]

    (found,) = wb.inspect(wb.from_cupy(reverse)[1, 64], torch.randn(64)).findings
    assert found.kind == "race" and "reads tile[" in found.message
    assert "Put jit.syncthreads() after" in found.message
    assert [text.strip() for _, text in found.excerpts] == ["tile[t] = x[t]", "x[t] = tile[63 - t]"]


def test_a_barrier_that_some_threads_miss():
    @rawkernel()
    def halves(x):
        t = jit.threadIdx.x
        if t < 32:
            jit.syncthreads()  # first
        else:
            x[t] = 2.0
            jit.syncthreads()  # second
        x[t] += 1.0

    (found,) = wb.inspect(wb.from_cupy(halves)[1, 64], torch.zeros(64)).findings
    assert found.kind == "barrier"
    assert found.line in (line_of(halves, "first"), line_of(halves, "second"))


def test_an_unset_variable_is_named():
    @rawkernel()
    def last_positive(x, y):
        row, _ = jit.grid(2)
        for k in range(4):
            if x[row, k] > 0:
                found = x[row, k]
        y[row] = found

    report = wb.inspect(wb.from_cupy(last_positive)[1, 2], -torch.ones(2, 4), torch.zeros(2))
    (finding,) = report.findings
    assert (finding.kind, finding.line) == ("uninitialized", line_of(last_positive, "y[row]"))
    assert "uses `found` before" in finding.message


def test_an_endless_loop(device):
    @rawkernel()
    def spin(x):
        while x[0] >= 0:
            jit.atomic_add(x, 1, 1.0)

    with wb.options(timeout=0.2):
        found = fault_of(wb.from_cupy(spin)[1, 1], torch.zeros(2, device=device))
    assert found.kind == "timeout"
    assert found.line in (line_of(spin, "while"), line_of(spin, "atomic_add"))


def test_the_guard_knows_each_extent():
    """Runs what a GPU would, in the simulator."""

    def guarded(function, key, *values):
        kernel = wb.from_cupy(function)
        launch = simulated_guard.as_launch(kernel._family.select(values), kernel[key]._shape)
        assert not simulated_guard.plan_of(launch).searches
        return simulated_guard.run_guarded(launch, *values)

    a, b, c = torch.randn(9, 5).T, torch.randn(9, 7), torch.empty(5, 7)
    assert guarded(matmul, (1, (TILE, TILE)), a, b, c) == []
    torch.testing.assert_close(c, a @ b)
    (found,) = guarded(copy_matrix, (1, (16, 16)), b, c)
    assert found.line == line_of(copy_matrix, "b[row]")
    assert "writes b[5, 0] (the same address as b[4, 7]), but b has 5 by 7" in found.message
    (found,) = guarded(total_of, (1, 128, 8), *torch.ones(2, 1, dtype=torch.int32))
    assert "partial[2]" in found.message


@pytest.mark.slow
def test_lines_in_a_notebook_are_those_of_the_cells(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # The shell replaces it.
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    for cell in (
        "import torch, workbench as wb\nfrom cupyx import jit",
        "@jit.rawkernel(device=True)\ndef fetch(x, i):\n    return x[i]",
        "n = 4\n\n@jit.rawkernel()\ndef copy(x, y):\n    i = jit.grid(1)\n    y[i] = fetch(x, i)",
        "run = lambda *sizes: wb.inspect(wb.from_cupy(copy)[1, 8], *map(torch.ones, sizes))",
    ):
        shell.run_cell(cell, store_history=False).raise_error()
    (own,), (helpers,) = (shell.user_ns["run"](*sizes).findings for sizes in ((8, 4), (4, 8)))
    assert (own.file, own.line) == ("", 6)
    assert (helpers.file, helpers.line) == ("the cell of fetch", 3)


# The tools


def test_check():
    assert wb.check(squared, torch.square, lambda n: (torch.randn(n),))

    def mine(x):
        y = torch.empty_like(x)
        wb.from_cupy(unguarded_square)[wb.blocks(x.numel(), 32), 32](x, y)
        return y

    result = wb.check(mine, torch.square, lambda n: (torch.randn(n),))
    assert not result and "y[i] = x[i] * x[i]" in str(result)


def test_bench():
    contestants = {"mine": squared, "torch": torch.square}
    timings = wb.bench(contestants, lambda n: (torch.randn(n),), sizes=[1024, 4096])
    assert [row.size for row in timings.rows if row.name == "mine"] == [1024, 4096]
    assert all(row.seconds > 0 for row in timings.rows)


def test_inspect(device):
    x, y = torch.randn(256, device=device), torch.zeros(256, device=device)
    report = wb.inspect(wb.from_cupy(square)[2, 128], x, y, 256)
    assert (report.findings, report.notes) == ([], [])
    assert torch.equal(report.outputs[1], x * x) and not y.any()
    assert report.counters.by_line[line_of(square, "y[i]")].global_store_sectors == 32
    assert report.show("threads").axes


@pytest.mark.real_gpu
@pytest.mark.slow
def test_inside_a_compiled_function(device):
    kernel = fresh(square)

    @torch.compile(backend="eager")
    def mine(x):
        y = torch.empty_like(x)
        kernel[1, 32](x + 1, y, 32)
        return 2 * y

    assert mine(torch.ones(32, device=device)).tolist() == [8] * 32


# Mistakes


def uses_math(x):
    x[0] = math.exp(x[0])  # here


def changes_type(x):
    total = 0
    for k in range(4):
        total += x[k]  # here


def mixes_signs(x):
    for k in range(2):
        x[jit.threadIdx.x + k] = 0  # here


def prints(x):
    print(x[0])  # here


def makes_an_array(x):
    x[0] = cupy.zeros(x.size)[0]  # here


def shapes_shared_memory(x):
    x[0] = jit.shared_memory(cupy.float32, (4, 4))[0]  # here


def has_too_many_indices(x):
    x[0, 1] = 0  # here


def returns(x):
    return x[0]  # here


def misspells(x):
    x[0] = (
        x[1]  #
        + nmae  # here  # noqa: F821
    )


def slices(x):
    x[1:] = 0  # here


def adds_to_an_array(x):
    x[0] = x + 1  # here


def divides_an_index(x):
    x[jit.grid(1) / 2] = 0  # here


def asserts(x):
    assert x[0] > 0  # here


def sizes_shared_memory_late(x):
    x[0] = jit.shared_memory(cupy.float32, x.size)[0]  # here


def uses_a_keyword(x):
    new = x[0]  # here
    x[1] = new


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (uses_math, "cupy.exp, not math.exp"),
        (changes_type, "Start a sum of floats with 0.0"),
        (mixes_signs, "cupy.int32(jit.threadIdx.x)"),
        (prints, "has no `print`"),
        (makes_an_array, "cannot make an array"),
        (shapes_shared_memory, "rows * columns"),
        (has_too_many_indices, "one index for each dimension"),
        (returns, "a kernel cannot return a value"),
        (misspells, "Unbound name: nmae"),
        (slices, "cannot take a slice"),
        (adds_to_an_array, "an array is used where a number is needed"),
        (divides_an_index, "use `//`"),
        (asserts, "cannot check an `assert`"),
        (sizes_shared_memory_late, "jit.shared_memory(dtype, None)"),
        (uses_a_keyword, "`new` is a keyword in C++"),
    ],
)
def test_what_does_not_compile(function, words):
    with pytest.raises(wb.CompileError) as error:
        wb.from_cupy(rawkernel()(function))[1, 1](torch.ones(4))
    assert error.value.line == line_of(function, "# here")
    assert words in str(error.value) and "# here" in str(error.value)


def test_an_error_in_a_helper_names_the_helpers_line():
    helper = rawkernel(device=True)(uses_math)

    @rawkernel()
    def calls(x):
        helper(x)

    with pytest.raises(wb.CompileError) as error:
        wb.from_cupy(calls)[1, 1](torch.ones(4))
    assert error.value.line == line_of(uses_math, "# here")


def test_a_lambda_as_a_helper():
    fetch = rawkernel(device=True)(lambda values, i: values[i])

    @rawkernel()
    def calls(x):
        x[0] = fetch(x, 4)

    found = fault_of(wb.from_cupy(calls)[1, 1], torch.ones(4))
    assert "lambda values, i" in str(found)


def test_thrust_is_refused():
    def sorts(x):
        jit.thrust.sort(jit.thrust.device, x.begin(), x.end())

    with pytest.raises(wb.CompileError, match="needs nvcc"):
        wb.from_cupy(rawkernel()(sorts))[1, 1](torch.ones(4))


@pytest.mark.slow
def test_a_grid_group_is_launched_cooperatively(device):
    @rawkernel()
    def mirror(x, y):
        x[jit.blockIdx.x] = jit.blockIdx.x
        jit.cg.this_grid().sync()
        y[jit.blockIdx.x] = x[3 - jit.blockIdx.x]

    x, y = torch.zeros(4, device=device), torch.zeros(4, device=device)
    with pytest.raises(wb.LaunchError, match="must all be on the GPU at once"):
        wb.from_cupy(mirror)[100_000, 1](x, y)
    wb.from_cupy(mirror)[4, 1](x, y)
    assert y.tolist() == [3, 2, 1, 0]


def test_options_choose_the_card_only_while_they_last(no_gpu):
    @rawkernel()
    def fill(x):
        x[0] = 1

    kernel = wb.from_cupy(fill)
    with wb.options(target="H100"):
        kernel[1, 1, 200_000](torch.zeros(1))
        assert kernel.occupancy().device == "H100"
    assert kernel.occupancy().device == "T4"


def test_a_function_with_no_source():
    names = {}
    exec("def hidden(x):\n    x[0] = 1", names)
    with pytest.raises(wb.CompileError, match="in a notebook cell or a file"):
        wb.from_cupy(rawkernel()(names["hidden"]))[1, 1](torch.ones(1))


def has_a_default(x, n=4):
    x[0] = n


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (uses_math, "uses_math is a plain one"),
        (None, "but got None"),
        ("__global__ void k() {}", "use wb.compile"),
        (square[1, 32], "Put the square brackets after it"),
        (warp_sum, "only a kernel can call it"),
        (rawkernel()(has_a_default), "`n=4`"),
    ],
)
def test_what_is_no_jit_kernel(value, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.from_cupy(value)


X = torch.ones(4)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ((X, X), r"square\(x, y, n\) takes 3 arguments, but got 2. Nothing was given for `n`"),
        (((X, X, 4),), "not in a tuple"),
        (([1.0], X, 1), "argument 1: `x` needs a tensor, an array or a number"),
        ((X, None, 1), "argument 2: `y` .* but got None"),
        ((X, X, X.numel), "Call it"),
        ((X.bfloat16(), X, 4), r"no such dtype. Convert it, as with \.float\(\)"),
        ((np.array(["a"]), X, 4), "no such dtype"),
        ((X.to_sparse(), X, 4), "to_dense"),
        ((X.to("meta"), X, 4), "on the device 'meta'"),
        ((X, np.broadcast_to(np.float32(1), 4), 4), "read-only"),
        ((X, X, 2**70), "argument 3: `long long n` holds"),
    ],
)
def test_bad_arguments(values, words):
    launch = wb.from_cupy(square)[1, 4]
    launch(X, X, 4)
    with pytest.raises(wb.LaunchError, match=words):
        launch(*values)


def test_cupys_spelling_of_shared_memory():
    with pytest.raises(wb.LaunchError, match=r"total_of\[blocks, threads, 16\]"):
        wb.from_cupy(total_of)[1, 128](X, X, shared_mem=16)


@pytest.mark.parametrize("version", ["13.6.0", "15.0.0a1"])
def test_another_major_version_is_refused(monkeypatch, version):
    monkeypatch.setattr(cupy, "__version__", version)
    with pytest.raises(wb.WorkbenchError, match=rf'{version} is installed.\n.*x==14\.\*"'):
        wb.from_cupy(square)


@pytest.mark.slow
def test_without_cupy():
    program = "import sys, workbench as wb; sys.modules['cupy'] = None; wb.from_cupy(print)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "wb.from_cupy needs CuPy" in done.stderr
    assert 'pip install "cupy-cuda1' in done.stderr


# On a GPU


@pytest.mark.gpu
def test_the_fast_path_passes_each_arrays_layout(monkeypatch):
    kernel = fresh(copy_matrix)
    kernel[1, (8, 8)].raw(torch.ones(2, 2, device="cuda"), torch.ones(2, 2, device="cuda"))
    monkeypatch.delattr("workbench.runtime.dispatch.launch")
    # An axis of length 1 may have any stride.
    for x in (torch.randn(1, 6, device="cuda").T, torch.randn(3, 5, device="cuda")):
        y = torch.zeros(x.shape, device="cuda")
        kernel[1, (8, 8)].raw(x, y)
        assert torch.equal(x, y)


@pytest.mark.gpu
def test_raw_launches():
    kernel = fresh(square)
    for n in (100, 1000, 37, 5000):
        x = torch.randn(n, device="cuda")
        y = torch.zeros_like(x)
        kernel[wb.blocks(n, 128), 128].raw(x, y, n)
        assert torch.equal(y, x * x)
    assert kernel._entry.fast_path.raw is not None
    on_cpu = torch.zeros(4)
    kernel[1, 128].raw(torch.full((4,), 3.0), on_cpu, 4)
    assert on_cpu.tolist() == [9] * 4
    with pytest.raises(wb.LaunchError, match="`x` is on cuda:0 and `y` is on the CPU"):
        kernel[1, 128].raw(x, on_cpu, 4)


@pytest.mark.real_gpu
@pytest.mark.gpu
@pytest.mark.slow
def test_it_agrees_with_cupys_own_launch():
    random = np.random.default_rng(0)
    a, b = (cupy.asarray(random.standard_normal(s, np.float32)) for s in ((21, 13), (21, 10)))
    numbers = cupy.asarray(random.integers(0, 9, (40, 25), np.int32))
    for function, grid, block, shared, inputs, output in (
        (matmul, (2, 2), (TILE, TILE), 0, (a.T, b), cupy.zeros((13, 10), "float32")),
        (copy_matrix, (1,), (16, 32), 0, (a[::-2, ::3],), cupy.zeros((11, 5), "float32")),
        (total_of, (3,), (128,), 16, (numbers.ravel(),), cupy.zeros(1, "int32")),
        (sum_odd_until_zero, (2,), (32,), 0, (numbers,), cupy.zeros(40, "int32")),
    ):
        theirs, guarded, raw = output.copy(), output.copy(), output.copy()
        function(grid, block, (*inputs, theirs), shared_mem=shared)
        launch = wb.from_cupy(function)[grid, block, shared]
        simulated = wb.inspect(launch, *inputs, output).outputs[-1]
        launch(*inputs, guarded)
        launch.raw(*inputs, raw)
        assert theirs.get().any()
        for mine in (guarded, raw, simulated):
            np.testing.assert_allclose(mine.get(), theirs.get(), rtol=1e-5, atol=1e-5)


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_cupy_arrays_are_guarded_and_mix_with_tensors():
    x, y = cupy.asarray(np.arange(10, dtype="float32")), torch.zeros(11, device="cuda")
    wb.from_cupy(square)[1, 32](x, y, 10)
    assert y[:10].tolist() == [k * k for k in range(10)]
    assert "x has 10 elements" in fault_of(wb.from_cupy(unguarded_square)[1, 11], x, y).message


@pytest.mark.real_gpu
@pytest.mark.gpu
def test_copies_of_cupy_views_keep_their_strides_and_overlap():
    whole = cupy.asarray(np.arange(12.0).reshape(3, 4))
    view = whole[::-1, 1::2]
    whole_copy, view_copy = copy_arrays((whole, view))
    assert view_copy.strides == view.strides
    assert np.array_equal(view_copy.get(), view.get())
    view_copy.fill(-1)
    assert (whole_copy.get() == -1).sum() == 6 and whole.get().min() == 0


@rawkernel()
def loosely_guarded(x, y, n):
    i = jit.grid(1)
    if i >= 0 and i <= n:
        y[i] = 1


@rawkernel()
def guarded_on_one_axis(x, y, n):
    column, row = jit.grid(2)
    if row >= x.shape[0]:
        return
    y[row * cupy.uint32(n) + column] = 1


@rawkernel()
def looking_ahead(x, y, n):
    for i in range(jit.grid(1), n, jit.gridsize(1)):
        y[i] = x[i + 1] if n // 2 else 0


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (loosely_guarded, "lets `i` equal `n`"),
        (guarded_on_one_axis, "puts no upper limit on `column`"),
        (looking_ahead, "tests `i`, but the index is `i + 1`"),
    ],
)
def test_a_guard_that_is_there_is_not_asked_for(function, words):
    (found,) = wb.inspect(wb.from_cupy(function)[1, 32], torch.ones(8), torch.ones(8), 8).findings
    assert words in found.message


@rawkernel()
def claiming(owners, wanted):
    w = wanted[jit.grid(1)]
    if owners[w] == 0:
        owners[w] = 1


@rawkernel()
def claiming_on_purpose(owners, wanted):
    w = wanted[jit.grid(1)]
    if owners[w] == 0:
        owners[w] = 1  # intended race


@rawkernel()
def claiming_atomically(owners, wanted):
    w = wanted[jit.grid(1)]
    if jit.atomic_cas(owners, w, 0, 1) == 0:
        wanted[jit.grid(1)] = -1


def test_a_harmless_race_can_be_fixed_or_marked_as_it_advises():
    def report_on(function):
        owners, wanted = torch.zeros(4).int(), (torch.arange(32) % 4).int()
        return wb.inspect(wb.from_cupy(function)[1, 32], owners, wanted)

    (race,) = report_on(claiming).findings
    assert "`if jit.atomic_cas(owners, w, 0, 1) == 0:`" in race.message
    assert "`# intended race`" in race.message
    assert report_on(claiming_atomically).findings == []
    marked = report_on(claiming_on_purpose)
    assert (marked.findings, len(marked.notes)) == ([], 1)


@rawkernel()
def first_column(x, y, columns):
    row = cupy.int32(jit.grid(1))
    y[row] = x[row * columns]


@rawkernel()
def wide_first_column(x, y, columns):
    row = cupy.int32(jit.grid(1))
    y[row] = x[cupy.int64(row) * columns]


def test_an_index_that_overflows_is_given_a_cure_that_works(tmp_path):
    x, y = np.memmap(tmp_path / "x", np.uint8, "w+", shape=5 << 29), np.ones(5, np.uint8)
    with pytest.raises(wb.KernelFault, match=r"has overflowed.*`cupy.int64\(row\) \* cols`"):
        wb.from_cupy(first_column)[1, 5](x, y, 1 << 29)
    wb.from_cupy(wide_first_column)[1, 5](x, y, 1 << 29)
    assert not y.any()
