"""Registers the magics. This is imported with the package, so the work waits for the first cell."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from IPython.core.error import UsageError

if TYPE_CHECKING:
    from workbench.notebook.session import NotebookSession


class Magics:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._cell_id: str | None = None
        self._typed_cell = ""

    @cached_property
    def _session(self) -> "NotebookSession":
        from workbench.notebook.session import NotebookSession

        return NotebookSession(self._shell.user_ns)

    def before_cell(self, info: Any) -> None:
        self._cell_id, self._typed_cell = info.cell_id, info.raw_cell or ""

    def after_cell(self, result: Any) -> None:
        # There is no result if IPython itself was interrupted.
        error = result and (result.error_before_exec or result.error_in_exec)
        if "_session" in vars(self) or isinstance(error, SyntaxError | UsageError):
            self._session.end_cell(self._cell_id, self._typed_cell, error)

    def cuda(self, line: str, cell: str) -> None:
        """Compiles the cell as CUDA C++, and makes each kernel a Python variable of its name.

        So does a function that takes tensors. A cell that has a main() is built and run.

        --name NAME    lets later cells use this one's code
        --use NAME     compiles an earlier cell's code in front of this one's
        --target CARD  simulates a T4, L4, A100 or H100, or the card in a .toml file
        -DNAME=VALUE, -I FOLDER, --use_fast_math and the like, as for nvcc
        --timeout SECONDS, --checks all, --simulate, --nvcc, --timeline, -- ARGUMENTS
                       for a cell that has a main()
        """
        self._session.compile(self._cell_id, self._typed_cell, line, cell)

    def exercise(self, line: str, cell: str | None = None) -> None:
        """`%%exercise NAME` judges the cell as an answer. `%exercise NAME` shows the task.

        The answer's kernels become Python variables, and so does `verdict`.
        """
        from workbench.notebook.exercises import show_task

        if cell is None:
            show_task(line)
        else:
            self._session.judge(self._cell_id, self._typed_cell, line, cell)

    def hint(self, line: str) -> None:
        """`%hint NAME` shows an exercise's next hint."""
        from workbench.notebook.exercises import show_hint

        show_hint(line)

    def exercises(self, line: str) -> None:
        """Lists the exercises with your progress. `%exercises 3` lists those of lesson 3."""
        from workbench.notebook.exercises import show_progress

        show_progress(line)


def register(shell: Any) -> None:
    known = shell.magics_manager.magics["cell"].get("cuda")
    if isinstance(getattr(known, "__self__", None), Magics):
        return
    magic = Magics(shell)
    shell.events.register("pre_run_cell", magic.before_cell)
    shell.events.register("post_run_cell", magic.after_cell)
    for name in ("cuda", "cu"):  # The second is nvcc4jupyter's older name for it.
        shell.register_magic_function(magic.cuda, "cell", name)
    shell.register_magic_function(magic.exercise, "line_cell", "exercise")
    for name in ("hint", "exercises"):
        shell.register_magic_function(getattr(magic, name), "line", name)
    for name in ("cuda_run", "cuda_group_save", "cuda_group_run", "cuda_group_delete"):
        # Where nvcc4jupyter is loaded too, its own go on working.
        if not (shell.find_line_magic(name) or shell.find_cell_magic(name)):
            shell.register_magic_function(_replacement_for(name), "line_cell", name)


def _replacement_for(name: str) -> Callable[..., NoReturn]:
    def refuse(line: str, cell: str | None = None) -> NoReturn:
        """nvcc4jupyter's. Use `%%cuda --name` and `%%cuda --use` in its place."""
        raise UsageError(
            f"{'%' if cell is None else '%%'}{name} is nvcc4jupyter's. Here there are no groups to "
            "save, run or delete, and cells share code by name:\n"
            "    %%cuda --name helpers    starts a cell of code that others use\n"
            "    %%cuda --use helpers     starts the cell that has main(), and runs it\n"
            "Take out the #include of the shared code, since --use brings that in."
        )

    return refuse
