from pytest import approx

ANSWER, PAGEABLE, BATCHES, FROZEN = "The answer is", "*samples", "void add_batch", "void count_up"
STAIRCASE, LADDER, GRAPH = "elements are wrong", "auto rung", "void step("
SHARE, PIECES = "kernel's share", "bytes in a piece"
UPLOAD, LAUNCHED = "int k = b % 2;", "(buffers[k], total, n);"

FIXES = [
    (ANSWER, "printf(", "CHECK(cudaStreamSynchronize(stream));\n    printf("),
    (PAGEABLE, "samples = (float*)malloc(n * sizeof(float));", "CHECK(cudaMallocHost(&samples, n * sizeof(float)));"),
    (PAGEABLE, "free(samples);", "CHECK(cudaFreeHost(samples));"),
    (BATCHES, UPLOAD, f"{UPLOAD}\n        CHECK(cudaStreamWaitEvent(upload, used[k]));"),
    (BATCHES, LAUNCHED, f"{LAUNCHED}\n        CHECK(cudaEventRecord(used[k], compute));"),
    (FROZEN, "int step) { *total += step;", "const int* step) { *total += *step;"),
    (FROZEN, "add_step<<<", "count_up<<<1, 1, 0, stream>>>(device_step);\n    add_step<<<"),
    (FROZEN, "(total, step)", "(total, device_step)"),
]  # fmt: skip


def claims(run):
    run.shows(ANSWER, "The answer is 42")
    run.shows(STAIRCASE, "0 elements are wrong", "12 operations", "up to 3 at once")
    run.shows(PAGEABLE, "samples[9] is 10")
    run.shows(BATCHES, "total[0] is 10")
    run.shows(GRAPH, "x[0] is 200")
    run.shows(FROZEN, f"The total is {10 if run.is_solved else 4}")
    if run.is_solved:
        run.shows(PAGEABLE, "up to 3 at once")
        assert "pageable" not in run.text(PAGEABLE)
    else:
        assert "line 16: error: host code uses byte 0 of x" in run.error(ANSWER)
        run.shows(PAGEABLE, "Nothing overlaps", "pageable host memory")
        assert "line 27: error: cudaMemcpyAsync in stream 1 writes" in run.error(BATCHES)
        assert "add_batch on line 31 in stream 2 may still be reading" in run.error(BATCHES)
    for timed in (SHARE, PIECES, LADDER, GRAPH):
        run.shows(timed, "ESTIMATE")


def estimates(run):
    assert 0 < run.numbers(SHARE, r"share is ([\d.]+)")[0] < 6
    rates = run.numbers(PIECES, r"\d+\.\d")
    pageable, pinned = rates[::2], rates[1::2]
    assert pageable[0] < pageable[-1] / 2 and pinned[0] < pinned[-1] / 2
    assert pinned[-1] / pageable[-1] == approx(1.25, abs=0.1)

    slow, one, two, four, sixteen, thousand = run.numbers(LADDER, r"([\d.]+) ms")
    assert thousand > one and slow > one > two > four > sixteen
    assert one / sixteen == approx(2, abs=0.25)
    assert run.numbers(STAIRCASE, r"in ([\d.]+) ms") == approx([four], rel=0.05)
    assert four / one == approx(5 / 8, abs=0.05)
    launches, replays = run.numbers(GRAPH, r"([\d.]+) ms")
    assert replays < launches / 1.25
