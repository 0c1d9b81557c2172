from typing import Any


def show_stepper(debugger: Any) -> None: ...
