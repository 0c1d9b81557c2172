"""The public `Kernel`, and `Launch`: a kernel with its grid and block."""

import reprlib
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from workbench.core.devices import LaunchShape, Occupancy, occupancy
from workbench.core.errors import KernelFault, LaunchError, UsageError
from workbench.runtime.dispatch import call, keep_for_debugging
from workbench.runtime.entry import Entry
from workbench.runtime.family import Family
from workbench.runtime.fastpath import packed_shape
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import OVERRIDES
from workbench.runtime.shapes import blocks, most_threads, parse_shape
from workbench.toolkit.resources import Resources, disassemble

_MOST_REMEMBERED_SHAPES = 256


class Listing(str):
    """Text that a notebook shows as it is, rather than quoted on one line."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class Launch:
    """`kernel[grid, block]`. Call it with the kernel's arguments."""

    __slots__ = ("_family", "_packed", "_shape", "_shared", "_threads")

    def __init__(self, family: Family, shape: LaunchShape) -> None:
        self._family = family
        self._shape = shape
        self._packed = packed_shape(shape)
        self._shared = shape.shared_bytes
        self._threads = shape.threads_per_block

    def __call__(self, *arguments: Any, **named: Any) -> None:
        """Runs the kernel, guarded, and waits for it. Raises KernelFault if it meets an error."""
        if named:
            self._refuse_names(named)
        overrides = OVERRIDES.get()
        if overrides.raw or overrides.forced is Mode.RAW:
            self.raw(*arguments)
            return
        family = self._family
        family.status.note_launch(family.name)
        entry = family.only or family.select(arguments)
        try:
            has_run = not overrides.forced and entry.fast_path.run_guarded(
                self._shape, self._packed, arguments, overrides.timeout
            )
        except KernelFault as fault:
            keep_for_debugging(fault, entry, self._shape, arguments)
            raise
        if not has_run:
            call(entry, self._shape, arguments, raw=False)

    def raw(self, *arguments: Any, **named: Any) -> None:
        """Checks the arguments and queues the kernel on the GPU, with no guard and no wait."""
        if named:
            self._refuse_names(named)
        family = self._family
        family.status.note_launch(family.name)
        entry = family.only or family.select(arguments)
        launcher, forced = entry.fast_path.raw, OVERRIDES.get().forced
        if (
            launcher is None
            or (forced is not None and forced is not Mode.RAW)
            or not launcher(self._packed, self._threads, self._shared, arguments)
        ):
            call(entry, self._shape, arguments, raw=True)

    def _refuse_names(self, named: dict[str, Any]) -> NoReturn:
        if "shared_mem" in named:  # CuPy's spelling.
            name = self._family.name
            raise LaunchError(
                f"{name}: give the bytes of shared memory in the square brackets, as in "
                f"{name}[blocks, threads, {named['shared_mem']}](...)."
            )
        raise LaunchError(
            f"{self._family.name}: pass arguments by position, as C++ does, "
            f"not by name ({', '.join(named)})."
        )

    def __repr__(self) -> str:
        return f"<{self._family.name}{self._shape}, not run yet: add (arguments) to launch it>"


class Kernel:
    """A `__global__` function. Launch it with `kernel[grid, block](arguments)`.

    Its figures are for the chosen target; without one, for the GPU that is present or a T4.
    """

    def __init__(self, family: Family, get_module: Callable[[], Any]) -> None:
        self._family, self._get_module = family, get_module
        self._launches: dict[tuple[int, int], Launch] = {}
        _hide_launches_from_dynamo()

    def __getitem__(self, key: Any) -> Launch:
        # Exactly ints, because (4.0, 256) would find the entry for (4, 256).
        if type(key) is not tuple or len(key) != 2 or not type(key[0]) is type(key[1]) is int:
            return Launch(self._family, parse_shape(self.name, key))
        launch = self._launches.get(key)
        if launch is None:
            if len(self._launches) >= _MOST_REMEMBERED_SHAPES:
                self._launches.clear()
            launch = self._launches[key] = Launch(self._family, parse_shape(self.name, key))
        return launch

    def __call__(self, *arguments: Any, **named: Any) -> NoReturn:
        given = dict(zip(("grid", "block", "args"), arguments, strict=False)) | named
        if all(isinstance(given.get(name), tuple) for name in ("grid", "block", "args")):
            raise LaunchError(
                "That is how CuPy launches. Here the grid and the block go in square brackets, "
                "and the arguments follow one by one, with no tuple around them: "
                f"{self.name}[{_as_key(given['grid'])}, {_as_key(given['block'])}](...)."
            )
        raise LaunchError(
            f"Say how many threads run {self.name}, in square brackets before the arguments: "
            f"{self.name}[blocks, threads](...)."
        )

    def __lshift__(self, _: Any) -> NoReturn:
        """For `kernel<<4, 256>>(x)`, which Python reads as shifts."""
        self()

    __iter__ = None  # Or Python would iterate through __getitem__.

    @property
    def name(self) -> str:
        return self._family.name

    @property
    def signature(self) -> str:
        return self._family.signature

    @property
    def module(self) -> Any:
        """The kernels and variables that were compiled with this one."""
        self._family.status.note_use(self.name)
        return self._get_module()

    @property
    def source(self) -> str:
        """A cell's magic leaves a blank line, so that the others keep their numbers."""
        self._family.status.note_use(self.name)
        return Listing(self._family.source)

    @property
    def ptx(self) -> str:
        entry = self._entry
        return Listing(entry.code(entry.home).kernel_ptx(entry.signature.symbol))

    @property
    def sass(self) -> str:
        """The machine code. Needs nvdisasm, which the `sass` extra installs."""
        entry = self._entry
        code = entry.code(entry.home)
        return Listing(disassemble(code.cubin, code.symbols[entry.signature.symbol]))

    @property
    def registers(self) -> int:
        """For each thread."""
        return self._resources.registers

    @property
    def spill_bytes(self) -> int:
        """What each thread stores to local memory for want of registers."""
        return self._resources.spill_bytes

    @property
    def local_bytes(self) -> int:
        """Each thread's stack frame: spills, and arrays that could not be kept in registers."""
        return self._resources.local_bytes

    @property
    def shared_bytes(self) -> int:
        """For each block, not counting what a launch adds."""
        return self._resources.shared_bytes

    def occupancy(self, block: Any = None, *, shared_bytes: int = 0) -> Occupancy:
        """For blocks of this size: by default 256 threads, or as many as the kernel allows."""
        card, resources = self._entry.home.card, self._resources
        if block is None:
            block = min(256, most_threads(card, resources))
        shape = parse_shape(self.name, (1, block, shared_bytes))
        shared = resources.shared_bytes + shape.shared_bytes
        return occupancy(card, shape.threads_per_block, resources.registers, shared)

    @property
    def _entry(self) -> Entry:
        if (entry := self._family.described) is None:
            raise UsageError(self._family.why_undescribed)
        self._family.status.note_use(self.name)
        return entry

    @property
    def _resources(self) -> Resources:
        return self._entry.resources(self._entry.home)

    def _figures(self) -> dict[str, str]:
        if self._family.described is None:
            return {}
        return {
            "registers": f"{self.registers} per thread",
            "spills": f"{self.spill_bytes} bytes per thread",
            "local memory": f"{self.local_bytes} bytes per thread",
            "shared memory": f"{self.shared_bytes} bytes per block",
            "occupancy": repr(self.occupancy()),
        }

    def __repr__(self) -> str:
        rows = [f"  {name:<14} {value}" for name, value in self._figures().items()]
        return "\n".join([f"kernel {self.signature}", *rows])

    def _repr_html_(self) -> str:
        from workbench.views.pages import render

        figures = self._figures()
        return render("kernel", signature=self.signature, figures=figures, ptx=figures and self.ptx)


def _as_key(extent: tuple[Any, ...]) -> str:
    return reprlib.repr(extent[0] if len(extent) == 1 else extent)


def family_of(kernel: Kernel) -> Family:
    return kernel._family


@cache
def _hide_launches_from_dynamo() -> None:
    """Runs when the first Kernel is made, and not on import, since it loads torch."""
    from workbench.core.torch_private import keep_out_of_graphs

    reason = "A kernel's launch cannot be traced. Wrap it in a torch.library.custom_op."
    # Traced, `blocks` would make each size a constant, and so another compile.
    for function in (blocks, Kernel.__getitem__, Launch.__call__, Launch.raw):
        keep_out_of_graphs(function, reason)
