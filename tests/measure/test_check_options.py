"""`compare` and `multiple_of`."""

import pytest
import torch

import workbench as wb
from workbench.measure.growth import Cost


def normal(n):
    return (torch.randn(n),)


def tied(n):
    return (torch.randint(3, (n,)).float(),)


def last_largest(x):
    return len(x) - 1 - x.flip(0).argmax()


def points_at_as_much(got, expected, x):
    return x[got] == x[expected]


def test_compare_decides_among_several_right_answers():
    assert not wb.check(last_largest, torch.argmax, tied)
    assert wb.check(last_largest, torch.argmax, tied, compare=points_at_as_much)
    result = wb.check(torch.argmin, torch.argmax, tied, compare=points_at_as_much)
    assert result.failing_size == 31
    assert "compare returned False.\n    your result: [" in result.message


def test_compare_gets_results_as_returned_and_copies_of_the_inputs():
    def compare(got, expected, x, k):
        assert isinstance(got, dict) and k == 3 and x.any()
        x.zero_()
        return torch.equal(got["top"].sort().values, expected.values.sort().values)

    mine = lambda x, k: {"top": x.topk(k).values.flip(0)}  # noqa: E731
    assert wb.check(mine, torch.topk, lambda n: (1 + tied(n)[0], 3), sizes=[9], compare=compare)


@pytest.mark.parametrize("reference", [torch.neg, torch.neg_])
def test_compare_judges_an_argument_that_is_updated_in_place(reference):
    def passes(mine):
        compare = lambda got, expected, x: torch.equal(got.flip(0), expected)  # noqa: E731
        return wb.check(mine, reference, normal, sizes=[9], inplace=True, compare=compare)

    assert passes(lambda x: x.copy_(-x.flip(0)))
    assert not passes(torch.neg_)


def test_compare_excuses_neither_a_changed_input_nor_a_fault(elementwise):
    for mine, words in (
        (torch.neg_, "the input"),
        (elementwise("y[i] = -x[i];"), "out-of-bounds"),
        (lambda x: None, "Is `return` missing?"),
    ):
        assert words in wb.check(mine, torch.neg, normal, compare=lambda *_: True).message


def test_an_error_in_compare_says_how_it_is_called():
    with pytest.raises(TypeError) as error:
        wb.check(torch.neg, torch.neg, normal, compare=torch.equal)
    assert "compare(got, expected, *inputs)" in error.value.__notes__[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": True}, "compare must be a function"),
        (
            {"compare": lambda a, b, x: a == b},
            "must return True or False, but it returned a torch.bool tensor",
        ),
        ({"compare": lambda a, b, x: None}, "returned None"),
        ({"compare": lambda a, b, x: True, "rtol": 0}, "would be ignored"),
        *(
            ({"multiple_of": bad}, "multiple_of must be a whole number")
            for bad in (0, -8, 1.5, True, (8, 8))
        ),
        ({"multiple_of": 128, "sizes": [128, 200]}, "sizes has 200.* such as 256"),
    ],
)
def test_wrong_use(options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.check(torch.neg, torch.neg, normal, **options)
    if "multiple_of" in options:
        with pytest.raises(wb.WorkbenchError, match=f"wb.bench: {message}"):
            wb.bench(torch.neg, normal, **options)


def whole_tiles(multiple, seen):
    def inputs(n):
        seen.append(n)
        return (torch.randn(n // multiple, multiple),)

    return inputs


@pytest.mark.parametrize("multiple", [4, 96, 256, 4096])
def test_default_sizes_become_multiples_and_reach_several_tiles(elementwise, multiple):
    seen, mine = [], elementwise("if (i < n) y[i] = fabsf(x[i]);")
    result = wb.check(mine, torch.abs, whole_tiles(multiple, seen), multiple_of=multiple)
    assert result and result.complete
    assert {multiple, 2 * multiple, 3 * multiple} <= set(result.sizes)
    assert max(result.sizes) > 70000
    assert not any(size % multiple for size in seen)


def test_a_bug_in_the_third_tile_is_reached_on_any_budget(no_gpu, elementwise, monkeypatch):
    monkeypatch.setattr(
        "workbench.measure.checking.USUAL_BUDGET", Cost(work=1, seconds=1e9, nbytes=1e9)
    )
    mine = elementwise("y[i] = i < 1024 ? -x[i] : 0;")
    assert wb.check(mine, torch.neg, normal, multiple_of=512).failing_size == 1536


@pytest.mark.gpu
def test_sizes_simulated_before_a_large_one_are_multiples(elementwise):
    seen, mine = [], elementwise("y[i] = -x[i];")
    result = wb.check(mine, torch.neg, whole_tiles(256, seen), sizes=[25600], multiple_of=256)
    assert result and "simulator" in result.ran_on
    assert len(set(seen)) > 1 and not any(size % 256 for size in seen)


@pytest.mark.parametrize("sizes", [None, [768 << 16]])
def test_bench_only_uses_multiples(no_gpu, elementwise, sizes):
    seen, contestants = [], {"mine": elementwise("y[i] = -x[i];"), "torch": torch.neg}
    rows = wb.bench(contestants, whole_tiles(768, seen), sizes=sizes, multiple_of=768).rows
    assert rows[-1].size > 10**7 and rows[-1].extrapolated
    assert not any(size % 768 for size in [*seen, *(row.size for row in rows)])
