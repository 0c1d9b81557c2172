"""How advice is spelled: in the language of the kernel, and in that of its caller."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from workbench.core.accesses import Place
from workbench.core.defects import UnsetVariable
from workbench.core.outlines import Outline
from workbench.core.sources import Location, SourceFile


@dataclass(frozen=True, kw_only=True)
class Language:
    """The spellings default to CUDA C++'s. A front end adds what only its source can tell.

    `extents_of` takes a place and the kernel's name, and gives the array's declared extents, or ().
    `outline_at` reads the function around a line, and `marked_lines` have an intended race.
    """

    extents_of: Callable[[Place, str], tuple[int, ...]] = lambda place, kernel: ()
    unset_variable: Callable[[Location], UnsetVariable] = lambda location: UnsetVariable()
    outline_at: Callable[[SourceFile, int], Outline | None] = lambda source, line: None
    marked_lines: Callable[[SourceFile], Collection[int]] = lambda source: ()
    is_cpp: bool = True
    has_shaped_arguments: bool = False
    comment: str = "//"
    and_and_or: str = "`&&` and `||`"
    between_indices: str = "]["
    bounds_check: str = "if (i < n)"
    block_barrier: str = "__syncthreads()"
    warp_barrier: str = "__syncwarp()"
    atomic_add: str = "atomicAdd"
    atomic_exchange: str = "atomicExch"
    atomic_min: str = "atomicMin"
    atomic_max: str = "atomicMax"
    # A format for the test that one thread passes, and one for the address that it takes.
    claim: str = "if (atomicCAS({element}, {old}, {new}) == {old})"
    address: str = "&{array}[{index}]"
    wide_index: str = (
        "use size_t or long long, and cast before you multiply, as in `(size_t)row * cols`"
    )
    thread_index: str = "threadIdx.x"
    dynamic_shared: str = "An extern __shared__ array"
    where_to_initialise: str = "where it is declared"


@dataclass(frozen=True, kw_only=True)
class Caller:
    """`longer_timeout` is a format for a number of seconds."""

    rounded_up_blocks: str
    launch_with_bytes: str
    longer_timeout: str
    all_checks: str
    stray_address: str
    stray_advice: str
    null_advice: str


PYTHON = Caller(
    rounded_up_blocks="wb.blocks(n, threads)",
    launch_with_bytes="kernel[grid, block, bytes]",
    longer_timeout="with wb.options(timeout={:g}):",
    all_checks='with wb.options(checks="all"):',
    stray_address="in no tensor or array of this launch",
    stray_advice="Is an index far too large, or a pointer never set?",
    null_advice="An empty tensor arrives as one.",
)
EXTENSION = replace(
    PYTHON,
    rounded_up_blocks="(n + threads - 1) / threads",
    launch_with_bytes="kernel<<<grid, block, bytes>>>",
    stray_address="not in device memory",
    stray_advice="Is it a host pointer, a freed one, or an index far too large?",
    null_advice="Was it given memory, and is that not empty?",
)
PROGRAM = replace(EXTENSION, longer_timeout="--timeout {:g}", all_checks="--checks all")
