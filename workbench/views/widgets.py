"""Controls that redraw a picture. It uses only what ipywidgets 7.7 and 8 have in common."""

from collections.abc import Callable
from typing import Any

import ipywidgets

from workbench.views.live import LiveOutput, row
from workbench.views.pictures import Picture

_STYLE = {"description_width": "9em"}


def slider(label: str, value: int, low: int, high: int, step: int = 1) -> Any:
    return ipywidgets.IntSlider(
        value=value,
        min=low,
        max=high,
        step=step,
        description=label,
        continuous_update=False,
        style=_STYLE,
        layout={"width": "26em"},
    )


def choice(label: str, options: list[str]) -> Any:
    return ipywidgets.Dropdown(options=options, description=label, style=_STYLE)


class Explorer:
    """`draw` gets the controls' values by name, and may change their ranges."""

    def __init__(self, draw: Callable[..., Picture], **controls: Any) -> None:
        self.controls = controls
        self._draw = draw
        self._output = LiveOutput("sliders")
        self._is_drawing = False
        self.picture = ipywidgets.HTML()
        self._redraw()
        for control in controls.values():
            control.observe(self._redraw, names="value")

    def _redraw(self, change: Any = None) -> None:
        if self._is_drawing:  # A narrower range has moved another control.
            return
        self._is_drawing = True
        try:
            values = {name: control.value for name, control in self.controls.items()}
            self._forms = self._draw(**values).forms()
        finally:
            self._is_drawing = False
        self.picture.value = self._output.hiding_the_still(self._forms["text/html"])

    def __repr__(self) -> str:
        return self._forms["text/plain"]

    def _ipython_display_(self) -> None:
        self._output.show([row(*self.controls.values()), self.picture], self._forms)
