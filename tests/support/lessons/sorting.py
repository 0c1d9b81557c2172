from pytest import approx

from support.lesson_runs import is_near, steps

FIXES = [
    ("void merge_by_rank", "b[t - m], false", "b[t - m], true"),
    ("void chain", "before = prefixes", "__threadfence();\n        before = prefixes"),
    ("void chain", "ready[tile] = 1;", "__threadfence();\n    ready[tile] = 1;"),
]


def claims(run):
    if run.is_solved:
        run.is_clean("inspect(merge_by_rank")
        run.shows("inspect(merge_by_rank", "[0, 6, 7, 1, 8, 2, 3, 4, 9, 10, 11, 5]")
        run.is_clean("inspect(chain")
    else:
        tie = run.finding("inspect(merge_by_rank", "race", 18)
        assert (tie.element, sorted(tie.threads)) == ("order[3]", [1, 8])
        assert run.numbers("inspect(merge_by_rank")[4] == -1
        unfenced = run.finding("inspect(chain", "race", 7)
        assert unfenced.element == "prefixes[0]" and "no fence" in unfenced.message
    run.shows("def co_rank", "[0, 2, 5, 6]")
    run.shows("inspect(sort_by_splits", "8, 0, 8, 0, 8, 0, 8, 0")

    run.shows("def sort_with", "8 bits: Passed", "4 bits: Failed", "depends on the order")
    two, four, eight = run.column("widths = {", "sectors stored")
    assert eight > 1.5 * max(two, four)
    # The keys and the counts are each stored by 256 warps.
    assert run.column("widths = {", "global store requests")[2] == 512
    assert eight / 512 == approx(31, abs=1)

    keys = [int(word, 16) for word in run.text("def key_of").split()[4::5]]
    assert len(keys) == 6 and keys == sorted(keys)
    run.shows("def key_of", "-2.0 bits c0000000", "-1.0 bits bf800000")
    first, second, _, last = run.numbers("undecided, k =", r"(\d+) undecided")
    assert 150 < first < 250 and second < 12 and last == 1
    words = run.text("undecided, k =").split()
    spelled = "".join(words[at + 1][:2] for at, word in enumerate(words) if word == "byte")
    assert spelled == words[-1] and spelled.startswith("c1")

    run.shows("inspect(chain", "[3, 4, 8, 9, 14, 23]")
    assert "can never start" in run.finding("backwards = ", "barrier", 6).message
    for heading in ("sectors loaded", "sectors stored"):
        three_steps, one_pass, _ = run.column("def one_pass", heading)
        assert three_steps == approx(2 * 8192, rel=0.01) and one_pass == approx(8192, rel=0.01)


def estimates(run):
    to_four, to_eight = steps(run.ladder("widths = {"))
    assert to_four > 1.3 and to_eight < 1.3
    three_steps, one_pass, by_torch = run.ladder("def one_pass")
    assert 1.4 < three_steps / one_pass < 2.05 and is_near(one_pass, by_torch)
