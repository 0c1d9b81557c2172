"""What a `%%cuda` cell does: compile, bind its kernels and functions, or run its main()."""

import builtins
import keyword
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from workbench.core.errors import CompileError
from workbench.core.sources import SourceFile
from workbench.core.wording import listing, note
from workbench.cpp.declarations import Declaration
from workbench.frontends.cuda.flags import parse_flags
from workbench.frontends.cuda.module import Module, compile_source, own_kernels
from workbench.hostcode.building.options import sort_options
from workbench.hostcode.building.sources import Sources, has_main, tensor_functions
from workbench.notebook.history import CellHistory
from workbench.notebook.magic_line import MagicLine, parse_line
from workbench.notebook.runs import CellRun
from workbench.runtime.cell_status import CellStatus, short_name
from workbench.runtime.kernel import Kernel, family_of

if TYPE_CHECKING:
    from workbench.hostcode.device.chart import StreamChart


@dataclass(frozen=True)
class _NamedCell:
    text: str
    uses: list[str]
    options: list[str]


def _show_timeline(chart: "StreamChart") -> None:
    from IPython.display import display

    from workbench.views.streams_plot import plot_streams

    display(plot_streams(chart))


class Cells:
    def __init__(self, namespace: dict[str, Any], history: CellHistory) -> None:
        self._namespace = namespace
        self._history = history
        self._named: dict[str, _NamedCell] = {}

    def compile(self, run: CellRun, line: str) -> None:
        given, is_program = parse_line(line), has_main(run.source)
        if is_program and given.name:
            note(f"the name {given.name} has no effect: no cell can use one that has a main().")
        elif given.name:
            run.name = given.name
        used = self._in_order(given.uses, (run.name,))
        run.uses = {other: self._named[other].text for other in used}
        helpers = [SourceFile(f"cell {other}", text) for other, text in run.uses.items()]
        # A helper brings its own options, and the cell's macros overrule them.
        options = [*(word for other in used for word in self._named[other].options), *given.options]
        sources = Sources([*helpers, main := run.source], Path.cwd())
        if is_program:
            self._run_program(run, sources, options, given)
            return
        if given.switches or given.arguments or given.checks or given.timeout is not None:
            raise CompileError(
                "--nvcc, --simulate, --timeline, --timeout, --checks and arguments after -- are "
                "for a cell that has a main(), and this one has none."
            )
        if wrappers := tensor_functions(main):
            self._bind_extension(run, sources, options, wrappers)
        else:
            module = compile_source(sources.unit(parse_flags(options)), bool(given.name))
            self._bind_compiled(run, own_kernels(module))
        if given.name:
            self._named[given.name] = _NamedCell(main.text, given.uses, given.options)
            instead = ", in place of an #include" if Path(given.name).suffix else ""
            print(f"Later cells can use this code with: %%cuda --use {given.name}{instead}")
        elif not run.kernels:
            note(
                "this cell has no kernel. A kernel starts with `__global__ void`. To share helpers "
                "with other cells, start this one with `%%cuda --name helpers`."
            )

    def _bind_compiled(self, run: CellRun, kernels: dict[str, Kernel]) -> None:
        for name, kernel in kernels.items():
            self.bind_kernel(run, name, kernel)
            print(f"Compiled {kernel.signature}")

    def _run_program(
        self, run: CellRun, sources: Sources, options: list[str], given: MagicLine
    ) -> None:
        from workbench.hostcode.programs.process import ProgramSettings
        from workbench.hostcode.programs.running import HostProgram

        settings = ProgramSettings(
            arguments=given.arguments,
            timeout=given.timeout,
            checks=given.checks,
            uses_nvcc="--nvcc" in given.switches,
            simulates="--simulate" in given.switches,
            on_chart=_show_timeline if "--timeline" in given.switches else None,
        )
        program = HostProgram(sources, sort_options(options), settings)
        if program.compiled:
            for name, kernel in own_kernels(Module(program.compiled)).items():
                # A program's kernels are seldom wanted in Python, so they replace only kernels.
                is_free = name not in self._namespace and not hasattr(builtins, name)
                if is_free or isinstance(self._namespace.get(name), Kernel):
                    self.bind_kernel(run, name, kernel)
        program.run()

    def _bind_extension(
        self, run: CellRun, sources: Sources, options: list[str], wrappers: list[Declaration]
    ) -> None:
        from workbench.hostcode.extensions.loading import load
        from workbench.hostcode.extensions.recipes import ExtensionPlan
        from workbench.hostcode.extensions.wrappers import signature_of

        plan = ExtensionPlan(
            name="cell",
            cuda=sources,
            functions={found.qualified_name: signature_of(found.name, found) for found in wrappers},
            options=sort_options(options),
        )
        module, kernels = load(plan)
        self._bind_compiled(run, kernels)
        run.borrowed = {
            name for name in kernels if run.uses and short_name(name) not in run.defined
        }
        for found in wrappers:
            status = run.kernels[found.name] = CellStatus()
            self.bind(found.name, _noting_use(getattr(module, found.name), status), "function")
            print(f"Compiled the function {signature_of(found.name, found)}")

    def _in_order(self, uses: list[str], users: tuple[str, ...]) -> list[str]:
        """Each cell once, after those that it uses itself."""
        ordered = []
        for name in uses:
            if name in users:
                raise CompileError(f"The cell {name!r} would use itself. Take out one --use.")
            if (latest := self._history.named(name)) and latest.has_failed:
                raise CompileError(
                    f"The cell named {name!r} failed the last time it was run. "
                    "Fix that cell and run it again, and then this one."
                )
            if name not in self._named:
                names = listing(map(repr, self._named))
                known = f" The named cells are {names}." if names else ""
                raise CompileError(
                    f"No cell is named {name!r}. Run the cell that starts with "
                    f"`%%cuda --name {name}` first.{known}"
                )
            ordered += [*self._in_order(self._named[name].uses, (*users, name)), name]
        return list(dict.fromkeys(ordered))

    def bind_kernel(self, run: CellRun, name: str, kernel: Kernel) -> None:
        run.kernels[name] = family_of(kernel).status
        self.bind(name, kernel)

    def bind(self, name: str, value: object, noun: str = "kernel") -> None:
        if not name.isidentifier() or keyword.iskeyword(name):
            note(f"Python cannot have a variable called {name}. Give the {noun} another name.")
            return
        if isinstance(self._namespace.get(name), ModuleType):
            note(f"the {noun} `{name}` now hides the module {name}. Give the {noun} another name.")
        elif hasattr(builtins, name):
            note(
                f"the {noun} `{name}` now hides Python's own {name}(). "
                f"Give the {noun} another name, and run `del {name}` to get Python's back."
            )
        self._namespace[name] = value


def _noting_use(function: Callable[..., Any], status: CellStatus) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*arguments: Any, **named: Any) -> Any:
        if status.stale:
            status.note_use(function.__name__)
        return function(*arguments, **named)

    return wrapper
