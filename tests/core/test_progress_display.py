"""What is shown of slow work when stderr is a file, and in a notebook."""

import time
from types import SimpleNamespace

import pytest

from workbench.core.progress import Progress


@pytest.mark.parametrize(
    ("total", "done", "expected"),
    [
        (100, 25, "Work: 25/100, 10 s, about 30 s left"),
        (3100, 100, "Work: 100/3,100, 10 s, about 5 min left"),
        (100, 0, "Work: 0/100, 10 s"),
        (None, 0, "Work: 10 s"),
    ],
)
def test_the_time_left_is_shown_where_it_can_be_told(monkeypatch, capsys, total, done, expected):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    with Progress("Work", total) as progress:
        monkeypatch.setattr(time, "monotonic", lambda: 10.0)
        progress.show(done)
    assert capsys.readouterr().err == f"{expected}\n"


def test_nested_bars_in_a_notebook_leave_no_cursor_movements(monkeypatch):
    shown = []

    def display(data, **_):
        shown.append(data)
        return SimpleNamespace(update=display)

    monkeypatch.setattr("workbench.core.progress.current_shell", lambda: SimpleNamespace(kernel=1))
    monkeypatch.setattr("IPython.display.display", display)
    with Progress("Outer", 2, delay=0) as outer:
        outer.show(1)
        with Progress("Inner", 2, delay=0) as inner:
            inner.show(1)
    assert "Inner" in str(shown) and "x1b" not in str(shown)
