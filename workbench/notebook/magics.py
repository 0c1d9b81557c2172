"""Registers `%%cuda`. This is imported with the package, so the work waits for the first cell."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.notebook.cells import Cells


class CudaMagic:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._typed_cell = ""

    @cached_property
    def _cells(self) -> "Cells":
        from workbench.notebook.cells import Cells

        return Cells(self._shell.user_ns)

    def remember_cell(self, info: Any) -> None:
        self._typed_cell = info.raw_cell or ""

    def cuda(self, line: str, cell: str) -> None:
        """Compiles the cell as CUDA C++, and makes each kernel a Python variable of its name.

        So does a function that takes tensors. A cell that has a main() is built and run.

        --name NAME    lets later cells use this one's code
        --use NAME     compiles an earlier cell's code in front of this one's
        -DNAME=VALUE, -I FOLDER, --use_fast_math and the like, as for nvcc
        --timeout SECONDS, --simulate, --nvcc, -- ARGUMENTS    for a cell that has a main()
        """
        # Lines are numbered as the editor shows them, counting the magic and anything above it.
        above, found, _ = self._typed_cell.partition("%%cu")
        self._cells.compile(line, cell, lines_above=1 + (above.count("\n") if found else 0))


def register(shell: Any) -> None:
    known = shell.magics_manager.magics["cell"].get("cuda")
    if isinstance(getattr(known, "__self__", None), CudaMagic):
        return
    magic = CudaMagic(shell)
    shell.events.register("pre_run_cell", magic.remember_cell)
    for name in ("cuda", "cu"):  # The second is nvcc4jupyter's older name for it.
        shell.register_magic_function(magic.cuda, "cell", name)
