"""Compiles helpers.cu, and writes the PTX that uses its functions."""

import re
from functools import cache
from pathlib import Path

from workbench.core.cache import cache_key
from workbench.core.errors import SetupError
from workbench.ptx.parser import parse
from workbench.ptx.program import Program
from workbench.toolkit.linker import AssemblerOptions, link
from workbench.toolkit.nvrtc import MAIN_PATH, Output, cached_output, compiler_key, run_nvrtc

FAULT, CHECK_CLOCK, SEARCH = "wb_guard_fault", "wb_guard_check_clock", "wb_guard_search"
_USUAL = AssemblerOptions()
_PARAMETER = re.compile(r"ld\.param\S*?(\d+)\s+(%\w+), \[\w+_param_(\d)\];")
_RESULT = re.compile(r"st\.param\S*\s+\[func_retval0[+0]*\], ([%\w]+);")


@cache
def _built(architecture: int) -> Output:
    source = Path(__file__).with_suffix(".cu").read_text()

    def compile_helpers() -> Output:
        options = [f"-arch=sm_{architecture}", "-rdc=true", "--std=c++17"]
        output = run_nvrtc({MAIN_PATH: source}, options)
        if not output.ptx:
            raise SetupError(f"NVRTC could not compile the workbench's guard:\n{output.log}")
        return output

    return cached_output(cache_key(compiler_key(), "guard", architecture, source), compile_helpers)


@cache
def _compiled(architecture: int) -> Program:
    return parse(_built(architecture).ptx)


def assemble(ptx: str, architecture: int, tuning: AssemblerOptions = _USUAL) -> Output:
    """A FAULT that is called is linked in ready-made. It would take a quarter of the time."""
    heading = _compiled(architecture).functions[FAULT].heading.removeprefix(".visible")
    ptx = ptx.replace(definition(FAULT, architecture), f".extern {heading};")
    return link(ptx, _built(architecture).cubin, architecture, tuning)


def definition(helper: str, architecture: int) -> str:
    program = _compiled(architecture)
    function = program.functions[helper]
    return f"{function.heading.removeprefix('.visible')}\n{{{program.text[slice(*function.span)]}"


def called(helper: str, architecture: int, *arguments: object, result: str = "") -> str:
    types = [f"b{8 * found.size}" for found in _compiled(architecture).functions[helper].parameters]
    names = [f"wb_argument{number}" for number in range(len(arguments))]
    stores = [
        f".param .{kind} {name}; st.param.{kind} [{name}], {value};"
        for name, kind, value in zip(names, types, arguments, strict=True)
    ]
    passed = f"{helper}, ({', '.join(names)});"
    if not result:
        return "\n".join(["{", *stores, f"call {passed}", "}"])
    call = f".param .b32 wb_result; call (wb_result), {passed}"
    return "\n".join(["{", *stores, call, f"ld.param.b32 {result}, [wb_result];", "}"])


def inlined(helper: str, architecture: int, *arguments: object, result: str = "") -> str:
    """The helper's body. A call, even one that is never made, can slow the kernel's loops."""
    program = _compiled(architecture)
    body = program.text[slice(*program.functions[helper].span)].removesuffix("}")
    body = _PARAMETER.sub(lambda at: f"mov.b{at[1]} {at[2]}, {arguments[int(at[3])]};", body)
    body = _RESULT.sub(rf"mov.b32 {result}, \1;", body)
    return "\n".join(["{", re.sub(r"\bret;", "bra $wb_return;", body), "$wb_return:", "}"])
