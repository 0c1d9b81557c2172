FIXES = [
    ("void dot", "half sum", "float sum"),
    ("void dot", "a[i] * b[i]", "float(a[i]) * float(b[i])"),
    ("void add_tiles", "__syncthreads();", "__pipeline_wait_prior(1); __syncthreads();"),
]  # fmt: skip


def claims(run):
    run.shows("for dtype in", "float16 1.00098 259 inf 0", "bfloat16 1 260 70144")
    assert run.numbers("dot[1, 1]") == [4096 if run.is_solved else 2048]
    run.shows("inspect(one_tile", "right: True", "tensor flops: 8192", "other flops: 0")

    work = 2 * 128**3
    assert run.column("def climb", "tensor flops") == [work, work, 0]
    narrow, wide, _ = run.column("def climb", "sectors loaded")
    assert wide == narrow / 4

    run.shows("inspect(by_hand", "lane 5's r0 holds row 1, columns 2 to 3 of A")
    run.shows("def read", "in 32 passes")
    assert run.column("wb.compare", "bank conflicts") == [28, 0]

    run.passes("unswizzled = ")
    assert run.column("unswizzled = ", "sectors loaded") == [wide, wide / 4, wide / 4, 0]
    assert list(map(bool, run.column("unswizzled = ", "bank conflicts"))) == [0, 1, 0, 0]

    if run.is_solved:
        run.is_clean("inspect(add_tiles")
    else:
        assert run.finding("inspect(add_tiles", "async-copy", 18).element == "stages[0][0]"

    if "Counted in the simulator" not in run.text("is_too_old"):
        run.shows("is_too_old", "ESTIMATE for an A100")
        return
    run.passes("is_too_old")
    assert run.column("is_too_old", "tensor flops") == [work, work, work, 0]
    assert run.column("is_too_old", "sectors loaded") == [narrow, wide / 4, wide / 4, 0]
    assert not any(run.column("is_too_old", "bank conflicts"))


def estimates(run):
    narrow, wide, by_torch = run.ladder("def climb")
    assert narrow > 2 * wide > 4 * by_torch
    wide, plain, swizzled, _ = run.ladder("unswizzled = ")
    assert plain > wide > 1.3 * swizzled
    run.shows("is_too_old", "ESTIMATE for an A100")
    narrow, swizzled, pipelined, by_torch = run.ladder("is_too_old")
    assert narrow > swizzled > pipelined > by_torch
