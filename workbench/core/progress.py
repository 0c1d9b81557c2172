"""A progress bar for slow work, which leaves nothing behind in a terminal or a saved notebook."""

import io
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from workbench.core.shell import current_shell

_Item = TypeVar("_Item")
# When stderr is a file, a line is logged at this time, and whenever the time has doubled.
_FIRST_LOGGED_SECONDS = 3.0


class _NotebookLine(io.StringIO):
    """Updates one output line. tqdm's own widget would stay half full in a saved notebook."""

    _display: Any = None

    def write(self, text: str) -> int:
        from IPython.display import display

        shown = {"text/plain": text.strip()} if text.strip() else {}
        if self._display:
            self._display.update(shown, raw=True)
        elif shown:
            self._display = display(shown, raw=True, display_id=True)
        return len(text)


class Progress:
    """A progress bar that appears only after `delay` seconds."""

    def __init__(self, label: str, total: int | None = None, delay: float = 2.0) -> None:
        self._label = label
        self._total = total
        self._started = time.monotonic()
        self._next_showing = self._started + delay
        self._bar: Any = None

    def show(self, done: int = 0) -> None:
        if (now := time.monotonic()) < self._next_showing:
            return
        in_notebook = hasattr(current_shell(), "kernel")
        if in_notebook or sys.stderr.isatty():
            if self._bar is None:
                self._bar = self._make_bar(_NotebookLine() if in_notebook else sys.stderr)
            self._bar.n = done
            self._bar.set_postfix_str(self._times(done, now - self._started))
        else:
            elapsed = now - self._started
            if elapsed >= _FIRST_LOGGED_SECONDS:
                share = f" {done:,}/{self._total:,}," if self._total else ""
                print(f"{self._label}:{share} {self._times(done, elapsed)}", file=sys.stderr)
            self._next_showing = self._started + max(_FIRST_LOGGED_SECONDS, 2 * elapsed)

    def _times(self, done: int, elapsed: float) -> str:
        if not self._total or not 0 < done < self._total:
            return f"{elapsed:.0f} s"
        return f"{elapsed:.0f} s, about {_rough(elapsed * (self._total - done) / done)} left"

    def _make_bar(self, file: Any) -> Any:
        from tqdm import tqdm

        layout = "{desc} |{bar:30}| {n:,}/{total:,}{postfix}" if self._total else "{desc}{postfix}"
        # A notebook's bar has a line of its own, so it needs no cursor movements to stack.
        position = 0 if isinstance(file, _NotebookLine) else None
        style: dict[str, Any] = {"ascii": False, "bar_format": layout, "position": position}
        return tqdm(None, self._label, self._total, False, file, **style)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _rough(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.0f} h"


def with_progress(items: Iterable[_Item], label: str, total: int) -> Iterator[_Item]:
    with Progress(label, total, delay=0.5) as progress:
        for done, item in enumerate(items, 1):
            yield item
            progress.show(done)
