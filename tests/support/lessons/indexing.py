FIXES = [
    ("def my_enlarge", "(2 * rows, 2 * cols), block", "(2 * cols, 2 * rows), block"),
    ("void trim", "(row + 1) * inner_cols", "(row + 1) * cols"),
]  # fmt: skip


def claims(run):
    run.shows('explore("index")', "3 blocks of 8", "4 threads to spare", "1 * 8 + 3 = 11")
    run.shows("record_block[", "[0, 0, 0, 0, 1, 1, 1, 1, 2, 2]", "at most 1024 threads")
    run.shows("label_cells[", "grid: (3, 3)", "50 at work", "22 idle")
    run.passes("def my_enlarge")
    run.shows("def my_enlarge", "every matrix was square")
    if run.is_solved:
        run.passes("torch.randn(n, 3 * n)")
        run.shows("inspect(my_enlarge", "48 at work")
    else:
        run.fails("torch.randn(n, 3 * n)", 2, "never written")
        assert run.findings("torch.randn(n, 3 * n)") == []
        run.shows("inspect(my_enlarge", "enlarge[(1, 3), (4, 4)]", "16 at work", "32 idle")
    if run.is_solved:
        run.passes("def my_trim")
        run.shows("run.explain(", "source = 17", "image[2, 1]")
    else:
        run.fails(
            "def my_trim", 5, "traced back", "should come from image[1, 1]", "read image[0, 7]"
        )
        run.shows("def my_trim", "The elements that result[0, 0] is computed from")
        run.shows("wb.debug(my_trim", "source = 7")
        run.shows("run.explain(", "Thread (0, 1) of block 0", "source = 13", "image[1, 5]")
    run.shows("views = {", "strides (1, 6)", "strides (6, 2)", "strides (0, 1)", "strides (7,)")
    run.shows("my_enlarge(matrix.T)", "needs a contiguous tensor")
    run.shows("copy_line[", "[0.0, 7.0, 14.0, 21.0]", "[9.0, 9.0, 9.0, 9.0]", "[5.0, 10.0, 15.0, 20.0]")  # fmt: skip
    run.shows("label_volume[", "(12, 4, 1)", "position 17: 111")
