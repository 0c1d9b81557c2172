import re
from itertools import pairwise

from pytest import approx

from support.lesson_runs import steps

FIXES = [
    ("void to_fahrenheit", "1.8 + 32.0", "1.8f + 32.0f"),
    ("def my_look_up", "256, entries]", "256, entries * table.element_size()]"),
]  # fmt: skip


def claims(run):
    ptx = run.text("def ptx_lines")
    assert [ptx.count(name) for name in ("ld.global", "st.global", "fma.rn.f32")] == [2, 1, 1]
    run.shows("def ptx_lines", "ld.param", "%ctaid.x", "mad.lo.s32", "setp", "@%p1 bra", "cvta", "mul.wide", "add.s64")  # fmt: skip
    if "nvdisasm" not in run.text("saxpy.sass"):
        run.shows("saxpy.sass", "S2R", "IMAD", "LDG", "STG", "FFMA", "@P0 EXIT")
    if run.is_solved:
        assert "f64" not in run.text("ptx_lines(to_fahrenheit)")
        assert "double" not in run.text("profile(to_fahrenheit")
        run.passes("def my_look_up")
    else:
        run.shows("profile(to_fahrenheit", "1.8 and 32.0 have no f")
        run.shows("ptx_lines(to_fahrenheit)", "cvt.f64.f32", "fma.rn.f64", "cvt.rn.f32.f64")
        assert run.finding("def my_look_up", "out-of-bounds", 4).element == "nearby[25]"
        run.fails("def my_look_up", 10000, "100 bytes")
    assert run.numbers("kernel.local_bytes", r"(\d+) local bytes") == [16 * 4, 0]
    run.passes("def torch_distances")
    plain, starved = (
        list(map(int, row)) for row in re.findall(r"8 by 8\D+(\d+) (\d+) (\d+)%", run.text("starved = "))
    )  # fmt: skip
    assert plain[0] > 64 and starved[0] <= 32  # Registers.
    assert plain[1] == 0 < starved[1]  # Spilled bytes.
    assert plain[2] < starved[2]  # Occupancy.
    assert run.column("wb.ladder", "flops") == [3 * 128 * 128**2] * 5
    requests = run.column("wb.ladder", "load requests")[:4]
    assert [larger / smaller for larger, smaller in pairwise(requests)] == [2, 2, 2]
    run.shows("timings.roofline()", "set by arithmetic")
    assert "spill" in run.text("profile(contestants")
    run.shows("wb.tune", "Skipped 1 of 6", "each=8, side=32", "registers")
    run.shows("int main()", "y[1] = 3, y[999] = 2997")


def estimates(run):
    *tiles, starved = run.ladder("wb.ladder")
    to_2, to_4, to_8 = steps(tiles)
    assert to_2 > max(to_4, to_8) and min(to_4, to_8) > 1 and starved > 2 * max(tiles)
    names = [f"{each} by {each}" for each in (1, 2, 4, 8)]
    assert [run.curve("timings.roofline()", name)[0] for name in names] == approx(tiles, rel=0.01)
    assert run.numbers("timings.roofline()", r"8 by 8 reaches (\d+)%")[0] <= 75
    behind_torch = run.gain("def my_matmul", "torch", over="mine")
    assert behind_torch < 4 if run.is_solved else behind_torch > 5
