"""Runs whole programs, and reads those of tests/data/programs."""

from dataclasses import dataclass

import workbench as wb
from support.paths import DATA
from workbench.core.sources import SourceFile
from workbench.hostcode.building.options import sort_options
from workbench.hostcode.building.sources import Sources
from workbench.hostcode.programs.process import ProgramSettings
from workbench.hostcode.programs.running import HostProgram

PROGRAMS = DATA / "programs"


@dataclass
class Ran:
    out: str
    notes: str
    error: wb.WorkbenchError | None


def run_program(capsys, folder, text, device="cpu", options=(), **settings):
    error = None
    sources = Sources([SourceFile("", text)], folder)
    try:
        settings = ProgramSettings(simulates=device == "cpu", **settings)
        HostProgram(sources, sort_options(options), settings).run()
    except wb.WorkbenchError as raised:
        error = raised
    return Ran(*capsys.readouterr(), error)


def changed(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


def printed_by(name):
    text = (PROGRAMS / f"{name}.cu").read_text()
    return text, text.partition("// Prints:\n")[2].replace("// ", "")
