"""Shows widgets, and a still picture for when they have no kernel."""

import uuid
from typing import Any

import ipywidgets
from IPython.display import display

from workbench.views.pages import render


def row(*widgets: Any) -> Any:
    """Side by side, on as many lines as they need."""
    return ipywidgets.Box(widgets, layout={"flex_flow": "row wrap"})


class LiveOutput:
    """A saved notebook has no kernel to run widgets, so a still picture is shown as well.

    The widgets carry a style that hides it, which is thus in force only while they work. The
    still picture carries a style that hides the widgets when they do not.
    """

    def __init__(self, controls: str) -> None:
        self._controls = controls
        self._key = f"wb-still-{uuid.uuid4().hex[:12]}"

    def hiding_the_still(self, html: str) -> str:
        """For the value of one of the HTML widgets."""
        return render("live", key=self._key, html=html)

    def show(self, widgets: list[Any], forms: dict[str, str]) -> None:
        """`forms` are the still picture's, by MIME type."""
        box = ipywidgets.VBox(widgets).add_class("wb-live")
        view = {"version_major": 2, "version_minor": 0, "model_id": box.model_id}
        # The widget's own text is its whole state, picture and all, which viewers would print.
        display({"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}, raw=True)
        still = render("still", key=self._key, controls=self._controls, html=forms["text/html"])
        display({**forms, "text/html": still}, raw=True)
