"""Kernels that have atomics are also run in a second order."""

import pytest
import torch

import workbench as wb
from workbench.core.sources import SourceFile
from workbench.grading.catalogue import find_exercise
from workbench.grading.judging import judge

DEPENDS = "depends on the order in which threads reach the atomic in k (line 3)"
KEEP = "if (i < n && x[i] > 0) y[atomicAdd(c, 1)] = x[i];"


def normal(n):
    return (torch.randn(n),)


def launcher(body, result=lambda y, c: y, threads=64):
    """The kernel has a float and an int for each element and a few more, which start as zeros."""
    kernel = wb.compile(
        "__global__ void k(const float* x, float* y, int* c, int n) {\n"
        f"    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n    {body}\n}}"
    ).k

    def mine(x):
        n = len(x)
        y, c = x.new_zeros(n + 4), x.new_zeros(n + 4, dtype=torch.int32)
        kernel[wb.blocks(n, threads), threads](x, y, c, n)
        return result(y, c)

    return mine


def kept(y, c):
    return y[: int(c[0])]


def first(y, c):
    return y[0]


def positives(x):
    return x[x > 0]


def same_values(got, expected, x):
    return torch.equal(got.sort().values, expected.sort().values)


def test_places_from_an_atomic_fail_against_an_ordered_reference(device):
    mine = launcher(KEEP, kept)
    result = wb.check(lambda x: mine(x.to(device)), positives, normal)
    assert result.failing_size == 31
    assert all(words in result.message for words in (DEPENDS, KEEP, "a scan", "compare="))
    assert "off by one" not in result.message


def test_sorting_both_results_is_advised_only_if_the_reference_is_not_sorted():
    def message(inputs):
        return wb.check(launcher(KEEP, kept), positives, inputs, sizes=[40]).message

    assert "sort both results" in message(normal)
    for inputs in (lambda n: (torch.arange(n) + 1.0,), lambda n: (n - torch.arange(n) + 0.0,)):
        text = message(inputs)
        assert "compare=" in text and "sort both" not in text


@pytest.mark.real_gpu
def test_any_order_can_be_accepted(device):
    mine = launcher(KEEP, kept)
    options = {"sizes": [1, 33, 4099]}
    by_compare = wb.check(
        lambda x: mine(x.to(device)).to(x.device), positives, normal, compare=same_values, **options
    )
    by_sorting = wb.check(
        lambda x: mine(x.to(device)).sort().values,
        lambda x: positives(x).sort().values,
        normal,
        **options,
    )
    assert by_compare and by_sorting
    assert by_compare.notes == by_sorting.notes == []


@pytest.mark.parametrize(
    ("body", "result", "reference"),
    [
        (
            "if (t == 0) c[1 + atomicAdd(c, 1)] = blockIdx.x;",
            lambda y, c: c[1:4],
            lambda x: torch.arange(3).int(),
        ),
        (
            "if (i < 64 && t % 32 == 0) c[1 + atomicAdd(c, 1)] = t / 32;",
            lambda y, c: c[1:3],
            lambda x: torch.arange(2).int(),
        ),
        ("if (i < n) atomicExch(y, x[i]);", first, lambda x: x[-1]),
        ("if (i < n) atomicCAS((int*)y, 0, __float_as_int(x[i]));", first, lambda x: x[0]),
        # The barrier holds only the first block back.
        (
            "if (i == 0) atomicExch(y, 0); __syncthreads(); if (i < n) atomicAdd(y, x[i]);",
            first,
            torch.sum,
        ),
    ],
)
def test_other_ways_to_depend_on_the_order(body, result, reference):
    assert DEPENDS in wb.check(launcher(body, result), reference, normal, sizes=[150]).message


def test_an_order_that_needs_two_blocks_is_found_as_soon_as_there_are_two():
    mine = launcher("if (t == 0) atomicExch(c, blockIdx.x + 1);", lambda y, c: c[0], threads=256)
    result = wb.check(mine, lambda x: torch.tensor(-(-len(x) // 256)).int(), normal)
    assert (result.failing_size, DEPENDS in result.message) == (257, True)


def test_only_the_atomic_that_matters_is_named():
    body = f"{KEEP}\n    if (i < n) atomicAdd(c + 1, 1);\n    if (t == 0 && atomicAdd(c + 2, 1) < 0) c[3] = 1;"
    assert DEPENDS in wb.check(launcher(body, kept), positives, normal, sizes=[150]).message


def test_a_result_that_is_out_of_order_already_is_explained():
    body = (
        "for (int j = 2 * i; j < min(n, 2 * i + 2); j++) if (x[j] > 0) y[atomicAdd(c, 1)] = x[j];"
    )
    message = wb.check(launcher(body, kept), positives, normal, sizes=[150]).message
    assert DEPENDS in message
    assert "the right values, in other places" in message


def test_a_fault_in_the_second_order_is_reported():
    body = "if (i < n) y[atomicAdd(c, 1) - i + 1] = 0;"
    result = wb.check(launcher(body, first), lambda x: x.new_zeros(()), normal, sizes=[50])
    assert DEPENDS in result.message
    assert result.findings[0].kind == "out-of-bounds"


def test_a_wait_that_only_ends_in_one_order_is_noted_and_not_waited_for(no_gpu):
    body = "if (i < 2 && atomicAdd(c, 1) != i) while (atomicAdd(c + 1, 0) == 0) {}"
    result = wb.check(launcher(body, first), lambda x: x.new_zeros(()), normal, sizes=[5])
    assert result
    assert "Does it rely on one thread coming first?" in result.notes[0]


def test_a_size_too_large_to_interpret_has_a_smaller_one_stand_in(no_gpu, monkeypatch):
    monkeypatch.setattr("workbench.runtime.simulation.SMALL_LAUNCH", 2000)
    result = wb.check(launcher(KEEP, kept), positives, normal, sizes=[2**20])
    assert DEPENDS in result.message
    assert result.failing_size < 100
    assert "passes at" not in result.message


def test_a_function_that_changes_by_itself_is_not_blamed_on_the_order(no_gpu):
    calls, total = [], launcher("if (i < n) atomicAdd(y, x[i]);", first)

    def mine(x):
        calls.append(x)
        return total(x) * len(calls)

    assert "order" not in repr(wb.check(mine, torch.sum, normal, sizes=[50]))


def test_float_additions_get_one_note_and_counts_none():
    (note,) = wb.check(launcher("if (i < n) atomicAdd(y, x[i]);", first), torch.sum, normal).notes
    assert "last digits" in note and "(line 3)" in note and "A GPU adds in any order" in note
    count = launcher("if (i < n && x[i] > 0) atomicAdd(c, 1);", lambda y, c: c[0].long())
    assert not wb.check(count, lambda x: (x > 0).sum(), normal).notes
    whole = launcher("if (i < n) atomicAdd(y, 1.0f);", first)
    assert not wb.check(whole, lambda x: torch.ones_like(x).sum(), normal, sizes=[99]).notes


VOLATILE = "volatile float* v = y; volatile int* flag = c;"
BLOCK_SUM = "float s = 0; for (int j = b * 64; j < min(n, b * 64 + 64); j++) s += x[j];"
SUMS = {
    "lock": f"""{VOLATILE} if (i < n) for (bool done = false; !done;) if (atomicCAS(c, 0, 1) == 0) {{
        __threadfence(); v[0] = v[0] + x[i]; __threadfence(); atomicExch(c, 0); done = true; }}""",
    "ticket lock": f"""{VOLATILE} if (t == 0) {{ int b = blockIdx.x, mine = atomicAdd(c, 1); {BLOCK_SUM}
        while (flag[1] != mine) {{}}
        __threadfence(); v[0] = v[0] + s; __threadfence(); atomicAdd(c + 1, 1); }}""",
    "retried swap": """if (i < n) { int old = 0, seen; do { seen = old;
        old = atomicCAS((int*)y, seen, __float_as_int(__int_as_float(seen) + x[i])); } while (old != seen); }""",
    "last block": f"""{VOLATILE} __shared__ bool last;
        if (t == 0) {{ int b = blockIdx.x; {BLOCK_SUM} v[1 + b] = s; __threadfence();
            last = atomicInc((unsigned*)c, gridDim.x) == gridDim.x - 1; }}
        __syncthreads();
        if (last && t == 0) {{ float s = 0; for (int b = 0; b < gridDim.x; b++) s += v[1 + b]; v[0] = s; }}""",
    "look-back": f"""{VOLATILE} __shared__ int b; if (t == 0) b = atomicAdd(c, 1); __syncthreads();
        if (t == 0) {{ {BLOCK_SUM} if (b) {{ while (!flag[b]) {{}} __threadfence(); s += v[b]; }}
            v[b + 1] = s; __threadfence(); atomicExch(c + b + 1, 1); if (b == gridDim.x - 1) v[0] = s; }}""",
    "chain of blocks": f"""{VOLATILE} if (t == 0) {{ int b = blockIdx.x; {BLOCK_SUM}
        while (atomicAdd(c, 0) != b) {{}}
        __threadfence(); v[0] = v[0] + s; __threadfence(); atomicAdd(c, 1); }}""",
    "grid barrier": f"""{VOLATILE} if (t == 0) {{ int b = blockIdx.x; {BLOCK_SUM} v[1 + b] = s; __threadfence();
            atomicAdd(c, 1); while (atomicAdd(c, 0) < gridDim.x) {{}} __threadfence(); }}
        __syncthreads();
        if (i == 0) {{ float s = 0; for (int b = 0; b < gridDim.x; b++) s += v[1 + b]; v[0] = s; }}""",
    "work queue": "for (int j; (j = atomicAdd(c, 1)) < n;) atomicAdd(y, x[j]);",
    "one for each warp": """float s = i < n ? x[i] : 0; if (t % 32 == 0) atomicExch(c, 1);
        for (int o = 16; o; o /= 2) s += __shfl_down_sync(~0u, s, o);
        if (t % 32 == 0) atomicAdd(y, s);""",
}


@pytest.mark.parametrize("name", SUMS)
def test_kernels_that_use_the_order_soundly_pass(name, no_gpu):
    result = wb.check(launcher(SUMS[name], first), torch.sum, normal, sizes=[1, 33, 600])
    assert result
    assert all("last digits" in note for note in result.notes), result.notes


def test_tickets_among_more_blocks_than_the_card_holds(no_gpu):
    mine = launcher(SUMS["look-back"], first, threads=1024)
    result = wb.check(lambda x: mine(x), lambda x: x[: 64 * 50].sum(), normal, sizes=[50 * 1024])
    assert result
    assert all("last digits" in note for note in result.notes), result.notes


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (KEEP, [DEPENDS, "fine if any order will do", "a scan"]),
        ("if (i < n) atomicAdd(y, x[i]);", ["the last digits"]),
        (SUMS["lock"], ["the last digits"]),
        (SUMS["last block"], []),
        ("if (i < n) atomicMax(c, i);", []),
    ],
)
def test_inspect_notes_the_order_and_keeps_the_first_results(body, words, device):
    mine, x = launcher(body), torch.randn(300)
    report = wb.inspect(mine, x.to(device))
    assert len(report.notes) == bool(words)
    assert all(word in report.notes[0] for word in words)
    assert torch.equal(report.outputs.cpu(), mine(x))


def test_an_exercise_fails_on_the_order_and_notes_last_digits():
    compact = find_exercise("compact", "")
    source = SourceFile("", (compact.folder / "wrong" / "atomic_places.cu").read_text())
    verdict, _ = judge(compact, source)
    assert (verdict.reasons, verdict.points) == (("results",), 0)
    assert "the atomic in compact (line 10)" in verdict.message
    assert "compare=" not in verdict.message
    dot = find_exercise("dot_product", "")
    verdict, _ = judge(dot, SourceFile("", (dot.folder / "solution.cu").read_text()))
    assert verdict
    assert ["last digits" in note for note in verdict.notes] == [True]


NEIGHBOUR = """if (t == 0 && i < n) {{ int b = {number}, left = 1;
        if (b < 4) {post};
        if (b) {keyword} ((left = atomicMax(c + b, 0)) == 0) {{}}
        y[b] = left; }}"""
NUMBERS = {"its own number": "blockIdx.x", "a ticket": "atomicAdd(c, 1)"}
STORE, EXCHANGE = "((volatile int*)c)[b + 1] = b + 2", "atomicExch(c + b + 1, b + 2)"


def check_neighbours(number, post, keyword):
    """Each block posts a number, and takes that of the one before. With `if`, it does not wait."""
    mine = launcher(NEIGHBOUR.format(number=number, post=post, keyword=keyword), lambda y, c: y[:5])
    return wb.check(mine, lambda x: torch.arange(1.0, 6.0), normal, sizes=[5 * 64])


@pytest.mark.parametrize("number", NUMBERS.values(), ids=NUMBERS)
def test_a_block_that_does_not_wait_for_its_neighbour_fails(number, no_gpu):
    message = check_neighbours(number, STORE, "if").message
    assert "some blocks are slow to reach the store in k (line 4)" in message
    assert "must wait for it" in message
    assert "a scan" not in message and "compare=" not in message
    assert "the order in which threads" in check_neighbours(number, EXCHANGE, "if").message


@pytest.mark.parametrize("post", [STORE, EXCHANGE])
@pytest.mark.parametrize("number", NUMBERS.values(), ids=NUMBERS)
def test_a_block_that_waits_for_its_neighbour_passes(number, post, no_gpu):
    result = check_neighbours(number, post, "while")
    assert result and not result.notes


def test_a_store_is_not_blamed_for_the_order_of_a_later_atomic():
    body = f"if (i < n) ((volatile int*)c)[i + 4] = 1;\n    {KEEP}"
    message = wb.check(launcher(body, kept), positives, normal, sizes=[200]).message
    assert "the atomic in k (line 4)" in message and "slow" not in message
