from support.lesson_runs import is_near, text_of

FIXES = [
    ("void rmsprop", "average = square_avg[i]", "average = alpha * square_avg[i]"),
]  # fmt: skip
AGAIN = ["if result := check_adamw()"]


def claims(run):
    run.shows("buffer = 0.0", "step 100: 10.00")
    run.passes("def my_rmsprop")
    if run.is_solved:
        run.passes("steps=5", "def my_adamw")
    else:
        run.fails("steps=5", 1000, "after step 2")
        run.fails("def my_adamw", 1, "nothing to time")
    assert ("Passed" in text_of(run.notebook.cells[-1].outputs)) == run.is_solved
    assert run.numbers("exp_avg_sq = 0.0", r"corrected ([\d.]+)") == [4] * 5
    run.shows("for kind in", "[-0.0100, -0.0100, -0.0100]", "[-0.0001, -0.0010, -0.0100]")
    run.shows("def our_optimizer", f"{'your kernel' if run.is_solved else 'wb.optim.AdamW'} last loss")  # fmt: skip
    assert 0 < max(run.numbers("def our_optimizer", r"loop (\d\.\de[-+]\d+)")) < 0.01
    assert run.numbers("def chunk_table")[:15] == [0, 0, 8, 0, 8, 16, 0, 16, 20, 1, 0, 8, 1, 8, 11]
    run.shows("scale_all[len(chunks)", "scale_all[5, 8]")
    whole, chunked = run.numbers("busiest = ", r"(\d+) accesses")
    assert whole - 2 * 65536 // 256 == chunked - 2 * 1024 // 256 < 8
    for heading in ("global load bytes", "global store bytes", "instructions"):
        *_, separately, together = run.column('"one launch": ', heading)
        assert separately == together > 0


def estimates(run):
    if run.is_solved:
        assert 1.5 < run.gain("def my_adamw", "mine", over="eight operators") < 3.3
        assert run.gain("def my_adamw", "mine", over="eight operators", at=0) > 2
    launches = run.curve("def scale_each", "a launch for each")
    assert launches == sorted(launches) and launches[-1] > 2 * launches[0]
    loop, foreach, fused, separately, together = run.ladder('"one launch": ')
    assert loop > max(foreach, separately) and foreach > 2 * fused
    assert separately > 1.1 * together and is_near(fused, together)
