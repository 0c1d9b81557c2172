import re

from pytest import approx

FIXES = [
    ("add_and_round[", "seed, offset)", "seed, offset)\n    offset += n"),
]  # fmt: skip


def claims(run):
    assert len(run.numbers("def print_trips", r"reads (\d)")) == 6
    run.shows("def print_trips", "15 trips")
    run.shows("def blend_by_hand", "reads 3, writes 1", "4 trips")
    run.passes("def blend_by_hand", "fused_blend = ")
    differing, _, gap = run.numbers("difference = ")
    assert differing > 0 and gap < 1e-5
    run.shows("fused_blend.source", "PACK", "void formula")
    loaded, stored = (run.column("wb.ladder", f"sectors {verb}") for verb in ("loaded", "stored"))
    assert [(a + b) / (4096 / 8) for a, b in zip(loaded, stored, strict=True)] == [15, 0, 4, 4]
    *_, by_hand, generated = run.column("wb.ladder", "load requests")
    assert generated < by_hand
    first, *same, reseeded = re.findall(r"\[.*?\]", run.text("as it is:"))
    assert same == [first, first] and reseeded != first
    run.shows("add_and_round[", "mean: 10.0")
    values = set(map(int, re.findall(r"\d+", run.text("add_and_round[").partition("occur")[2])))
    assert (10 in values and max(values) < 30) if run.is_solved else values == {0, 40}
    if run.is_solved:
        first, moved_on, again = re.findall(r"\[(.*?)\]", run.text("dropout[1, 32]"))
        assert first == again != moved_on
        assert set(first.split(", ")) == {"0", "2"}
    first, second, third = re.findall(r"\[.*?\]", run.text("drop_and_add = "))
    assert first == third != second
    assert run.numbers("dropped twice", r"\d\.\d{3}") == approx([0.2, 1, 0.04], rel=0.1)
    result, gradient = re.findall(r"\[(.*?)\]", run.text('print("gradient:"'))
    assert gradient == result and set(result.split(", ")) == {"0", "2"}


def estimates(run):
    six, _, by_hand, generated = run.ladder("wb.ladder")
    assert six / by_hand == approx(15 / 4, rel=0.25)
    assert 1 <= by_hand / generated < 1.4
    assert run.gain("sizes=sizes", "by hand", over="torch", at=0) > 2
    assert run.gain("def my_cosine", "fused", over="torch") > 3
