"""Stops a Python function that may never return for inputs which it was not written for.

A loop that runs until a value converges is one. Lines are counted, so that no clock is read.
"""

import sys
import sysconfig
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

from workbench.measure.trials import Function

_MOST_LINES = 20_000
# The simulator's own lines are not counted, nor those of what it calls.
_FOLDERS = (Path(__file__).parents[1], *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
_LIBRARIES = (*(f"{folder}/" for folder in _FOLDERS), "<frozen")


class TooManyLines(Exception):
    """The function was stopped."""


def line_limited(function: Function) -> Function:
    @wraps(function, assigned=(), updated=())  # Keeps its signature, which may ask for `step`.
    def limited(*arguments: Any, **named: Any) -> Any:
        left, before = _MOST_LINES, sys.gettrace()

        def on_line(frame: FrameType, event: str, value: Any) -> Any:
            nonlocal left
            if (left := left - 1) < 0:
                raise TooManyLines
            return on_line

        def on_call(frame: FrameType, event: str, value: Any) -> Any:
            code = frame.f_code
            # Dataclasses and named tuples generate their methods from strings.
            is_generated = code.co_filename == "<string>" and code.co_name.startswith("__")
            return None if is_generated or code.co_filename.startswith(_LIBRARIES) else on_line

        sys.settrace(on_call)
        try:
            return function(*arguments, **named)
        finally:
            sys.settrace(before)

    return limited
