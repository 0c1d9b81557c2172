from pytest import approx

FIXES = [("void attend_causal", "end = i + 1;", "end = (blockIdx.x + 1) * QUERIES;")]


def claims(run):
    assert run.numbers("def three_steps") == approx([10.15, 30], abs=0.01)
    assert run.numbers("for tokens in", r"scores ([\d,]+)") == [32, 32 * 64, 128 * 1024]

    direct, tiled, _ = run.column("def on_heads", "load requests")
    assert direct / tiled == approx(50, rel=0.1)
    assert not any(run.column("def on_heads", "bank conflicts"))
    direct, tiled, _ = run.column("def on_heads", "flops")
    assert direct == approx(tiled, rel=0.05)

    run.shows("seen = ", "12 of 32")
    if run.is_solved:
        run.passes("def torch_causal")
        every, causal = run.numbers("def torch_causal", r"([\d,]+) flops")
        assert causal == approx(every / 2, rel=0.1)
    else:
        run.fails("def torch_causal", 128, "barrier warning")

    scores = run.numbers("def turned", r"score (-?[\d.]+)")
    assert scores[0] == scores[2] and len(set(scores)) == 3
    row, large, small = run.numbers("matrix = ", r"error (\d+)%")
    assert row > large > small
    assert run.numbers("matrix = ", r"(\d+)% are zero")[0] > 50
    run.shows("matrix = ", "5.00 bits")
    assert run.numbers("def on_tensor_cores", r"largest error: ([\d.]+)")[0] < 0.01


def estimates(run):
    direct, tiled, _ = run.ladder("def on_heads")
    assert 1 < direct / tiled < 10
    assert run.gain("def in_splits", "1,024 blocks", "32 blocks") > 2
    run.shows("profile(in_splits", "limited by the bandwidth of memory")
    if run.is_solved:
        packed, floats = run.numbers("def both_forms", r"(\d+) µs")
        assert 1 < floats / packed < 6
