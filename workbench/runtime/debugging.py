"""`wb.debug`: runs something in the simulator, and keeps its launches for the debugger."""

import sys
from collections.abc import Callable
from typing import Any

from workbench.core.announcements import announce
from workbench.core.errors import UsageError
from workbench.core.interrupts import interruptible
from workbench.core.wording import describe
from workbench.debugger.keeper import Keeper
from workbench.debugger.session import Debugger
from workbench.runtime.copies import copy_arrays
from workbench.runtime.inspection import call_recorded
from workbench.runtime.launch_options import Analyses
from workbench.runtime.overrides import Recorder, overriding


@interruptible()
def debug(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Debugger:
    """Calls `function`, or a launch such as `square[4, 256]`, on copies of the arguments.

    As the last line of a cell, the result is a stepper. Its `thread()` gives a thread's steps, and
    `explain()` tells who wrote an element and from which inputs.
    """
    if not callable(function):
        raise UsageError(
            "wb.debug takes a function or a launch, and then its arguments, as in "
            f"wb.debug(square[4, 256], x, y, n). The first one was {describe(function)}."
        )
    keeper, recorder = Keeper(), Recorder(Analyses(is_thorough=True), raises=False)
    with overriding(keeper=keeper):
        outputs = call_recorded(recorder, function, *copy_arrays((arguments, named)))
    sys.stdout.write("".join(launch.printed for launch in recorder.launches))
    debugger = debugger_of(keeper, outputs, recorder.notes)
    announce(debugger.findings)
    return debugger


def debugger_of(keeper: Keeper, outputs: Any, notes: list[str]) -> Debugger:
    return Debugger(keeper.launches, outputs, [*notes, *keeper.notes])
