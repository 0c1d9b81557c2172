"""What a compiled kernel uses, from the assembler's report; and its machine code."""

import math
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from workbench.core.errors import SetupError
from workbench.toolkit.discovery import DISASSEMBLER_FIX, find_disassembler

# CUDA's limit for one thread, on every card.
MAX_LOCAL_BYTES = 512 << 10
_ARRAY = r"\.{}\b[^;=\n]*?\.[bsuf](\d+)\s+([\w$]+)\[(\d+)\]"


@dataclass(frozen=True, kw_only=True)
class Resources:
    """`largest_frame` is the most local memory of any one function in the module."""

    registers: int
    shared_bytes: int
    local_bytes: int
    largest_frame: int = 0
    spill_bytes: int
    launch_bound: int | None


def read_resources(log: str, ptx: str, symbol: str) -> Resources:
    _, _, report = log.partition(f"Compiling entry function '{symbol}'")
    report = report.partition("Compiling entry function")[0]

    def number(unit: str) -> int:
        found = re.search(rf"(\d+) {unit}", report)
        return int(found[1]) if found else 0

    heading = ptx.partition(f".entry {symbol}(")[2].partition("{")[0]
    bound = re.search(r"\.maxntid ([\d, ]+)", heading)
    return Resources(
        launch_bound=math.prod(map(int, bound[1].split(","))) if bound else None,
        registers=number("registers"),
        shared_bytes=number("bytes smem"),
        local_bytes=number("bytes stack frame"),
        largest_frame=max(declared_arrays(ptx, "local").values(), default=0),
        spill_bytes=number("bytes spill stores"),
    )


def declared_arrays(ptx: str, space: str) -> dict[str, int]:
    """The bytes of each array in one address space, by its symbol."""
    arrays = re.findall(_ARRAY.format(space), ptx)
    return {symbol: int(bits) // 8 * int(length) for bits, symbol, length in arrays}


def declared_bytes(ptx: str) -> int:
    """An upper bound on the memory of any one kind that any one kernel declares."""
    arrays = re.findall(r"\.[bsuf](\d+)\s+[\w$]+(?:\[(\d+)\])?", ptx)
    return sum(int(bits) // 8 * int(length or 1) + 16 for bits, length in arrays)


def disassemble(cubin: bytes, symbol: str) -> str:
    program = find_disassembler()
    if program is None:
        raise SetupError(f"Showing SASS needs NVIDIA's disassembler: {DISASSEMBLER_FIX}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        done = subprocess.run([program, "--print-code", path], capture_output=True, text=True)
    if done.returncode:
        raise SetupError(
            f"{program} could not read the kernel ({done.stderr.strip()}). "
            f"A newer one may: {DISASSEMBLER_FIX} --upgrade"
        )
    code = done.stdout.partition(f"\n.text.{symbol}:\n")[2].partition("\n//-----")[0]
    return re.sub(r"(/\*[0-9a-f]{4,}\*/) {8}", r"\1", code).rstrip() + "\n"
