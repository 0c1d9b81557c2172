"""How a guarded kernel is assembled, by the launch that it is for."""

from workbench.backends.gpu.guard.plan import GuardPlan
from workbench.core.devices import WARP_SIZE, LaunchShape
from workbench.toolkit.linker import AssemblerOptions

# So many threads all run at once on any card.
_FEW_THREADS = 1 << 14
# Every card gives a block so many registers, in four equal parts and in eights for each thread.
_BLOCK_REGISTERS = 1 << 16
_THREADS_IN_STEP, _REGISTERS_IN_STEP = 4 * WARP_SIZE, 8


def is_small(shape: LaunchShape) -> bool:
    return shape.threads <= _FEW_THREADS


def first_tuning(plan: GuardPlan, shape: LaunchShape) -> AssemblerOptions:
    """Optimising takes milliseconds. It saves microseconds if a few threads never loop or wait.

    It also fuses a product with a sum, and results must not depend on the size of a launch.
    """
    is_exact = plan.loosely_rounded <= {"add", "sub"} or plan.loosely_rounded == {"mul"}
    is_brief = is_small(shape) and not (plan.has_loops or plan.synchronises)
    return AssemblerOptions(is_optimised=not (is_exact and is_brief))


def capped_for(threads: int) -> AssemblerOptions:
    """For a block that would not fit otherwise. Any cap makes a small kernel use more registers."""
    each = _BLOCK_REGISTERS // (threads + -threads % _THREADS_IN_STEP)
    return AssemblerOptions(most_registers=each - each % _REGISTERS_IN_STEP)
