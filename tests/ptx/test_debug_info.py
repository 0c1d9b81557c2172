"""Offsets that DWARF gives as expressions."""

from workbench.core.datatypes import Opaque
from workbench.ptx.debug_info import DebugInfo
from workbench.ptx.dwarf import debug_sections
from workbench.toolkit.nvrtc import MAIN_PATH, run_nvrtc

SOURCE = """struct Base { char padding[300]; int a; };
struct Derived : Base { double b; };
struct Shared : virtual Base { int c; };
extern "C" __global__ void k(Derived* p, Shared* q) {
    float first[100], second[100];
    first[p->a] = second[q->c] = 1;
}"""


def debug_info():
    return DebugInfo(debug_sections(run_nvrtc({MAIN_PATH: SOURCE}, ["-G"]).ptx))


def test_offsets_of_fields():
    derived, shared = (found.type.target for found in debug_info().parameters("k"))
    assert {f.name: f.offset for f in derived.fields} == {"padding": 0, "a": 300, "b": 304}
    # NVRTC 13.0 gives a virtual base a fixed offset. Later ones give an expression to find it by.
    assert isinstance(shared, Opaque) or {f.name: f.offset for f in shared.fields}["c"] == 8


def test_offsets_of_local_arrays():
    offsets = {name: offset for offset, name, _ in debug_info().local_variables("k")}
    assert abs(offsets["first"] - offsets["second"]) == 400
