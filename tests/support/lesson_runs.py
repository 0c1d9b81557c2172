"""Reads findings, tables and numbers out of a notebook that has been run."""

import html
import re
from itertools import pairwise
from typing import NamedTuple

_FINDING = re.compile(r"^([a-z-]+) (?:error|warning) in .*?\bline (\d+): (.*)", re.MULTILINE)
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}
_TIMES = "application/x-times+json"

# A cell to run after the set-up. A plot has no text, so each wb.bench also leaves its times.
NOTE_TIMES = f"""
def noting(bench):
    def noted(*arguments, **named):
        found = bench(*arguments, **named)
        rows = [[row.name, row.seconds, row.gb_per_second] for row in found.rows]
        display({{"{_TIMES}": {{"rows": rows, "ceiling": found.ceiling_gb_per_second}}}}, raw=True)
        return found

    return noted

import workbench
workbench.bench = noting(workbench.bench)
"""


def text_of(outputs):
    return "".join(out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs)


def cell_with(notebook, words):
    """The first code cell that holds these words."""
    return next(c for c in notebook.cells if c.cell_type == "code" and words in c.source)


def steps(seconds):
    """How many times as fast each is as the one before."""
    return [before / after for before, after in pairwise(seconds)]


def is_near(first, second):
    return 1 / 1.4 < first / second < 1.4


class ShownFinding(NamedTuple):
    kind: str
    line: int
    message: str

    @property
    def element(self):
        """The first element that it names, such as x[9]."""
        return re.search(r"\w+(\[-?\d+\])+", self.message)[0]

    @property
    def threads(self):
        return [int(number) for number in re.findall(r"\bthread (\d+)", self.message)]


class LessonRun:
    """Each method takes words from the source of the cell whose output it reads."""

    def __init__(self, notebook, is_solved):
        self.notebook, self.is_solved = notebook, is_solved
        self.outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]

    def text(self, words):
        """With each run of white space as one space, since captions wrap."""
        return " ".join(text_of(cell_with(self.notebook, words).outputs).split())

    def shows(self, words, *pieces):
        text = self.text(words)
        for piece in pieces:
            assert re.search(rf"(?<!\w){re.escape(piece)}(?!\w)", text), (
                f"{piece!r} not in {text!r}"
            )

    def numbers(self, words, pattern=r"-?\d[\d,]*(?:\.\d+)?(?:e-?\d+)?|nan"):
        return [float(found.replace(",", "")) for found in re.findall(pattern, self.text(words))]

    def passes(self, *cells):
        for words in cells:
            assert "Passed" in self.text(words)
            assert "Failed" not in self.text(words)

    def fails(self, words, at, *pieces):
        self.shows(words, f"Failed at n = {at}", *pieces)

    def findings(self, words):
        found = _FINDING.findall(text_of(cell_with(self.notebook, words).outputs))
        return [ShownFinding(kind, int(line), message) for kind, line, message in found]

    def finding(self, words, kind, line):
        """The cell's only finding, which must be of this kind and on this line."""
        found = self.findings(words)
        assert [(each.kind, each.line) for each in found] == [(kind, line)]
        return found[0]

    def is_clean(self, words):
        assert "no findings" in self.text(words).lower()

    def error(self, words):
        """The message that the cell raised, if any."""
        return "".join(out.get("evalue", "") for out in cell_with(self.notebook, words).outputs)

    def column(self, words, heading):
        """A table's counts, from the top. A blank is 0, and so is a row that torch ran."""
        counts = (re.search(r"[\d,.]+|$", cell)[0] for cell in self._cells(words, heading))
        return [float(count.replace(",", "") or 0) for count in counts]

    def ladder(self, words):
        """A ladder's estimated seconds, from the top."""
        times = map(str.split, self._cells(words, "estimated time"))
        return [float(number.replace(",", "")) * _SECONDS[unit] for number, unit in times]

    def share(self, words, limit):
        """The percentage of the time that a limit would take alone, from a profile's table."""
        return self.numbers(words, rf"(?<!shared ){limit} [\d.]+ .s (\d+)%")[0]

    def curve(self, words, name):
        """A contestant's seconds in a wb.bench, from the smallest size."""
        return [seconds for own, seconds, _ in self._bench(words)["rows"] if own == name]

    def gain(self, words, name, over, at=-1):
        """How many times as fast one contestant is as another, by default at the largest size."""
        return self.curve(words, over)[at] / self.curve(words, name)[at]

    def share_of_ceiling(self, words, name, at=-1):
        bench = self._bench(words)
        return [rate for own, _, rate in bench["rows"] if own == name][at] / bench["ceiling"]

    def _bench(self, words):
        outputs = cell_with(self.notebook, words).outputs
        (bench,) = (out.data[_TIMES] for out in outputs if _TIMES in out.get("data", {}))
        return bench

    def _cells(self, words, heading):
        outputs = cell_with(self.notebook, words).outputs
        page = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
        headings, *rows = (
            [html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<t[hd].*?</t[hd]>", row)]
            for row in re.findall("<tr>(.*?)</tr>", page, re.DOTALL)
        )  # fmt: skip
        place = [text.partition(" (")[0] for text in headings].index(heading)
        return [row[place] for row in rows]
