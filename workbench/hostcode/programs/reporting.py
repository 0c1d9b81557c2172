"""Reports a program's errors and warnings once it has ended."""

import re
import sys
from dataclasses import replace

from workbench.core.announcements import warn
from workbench.core.errors import KernelFault, ProgramError
from workbench.core.wording import note
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.problems import Code, HostError

_HOST_CLOCKS = re.compile(r"\b(gettimeofday|clock_gettime|omp_get_wtime|clock|now)\s*\(")


def report(context: Context) -> None:
    """Prints the warnings. Raises KernelFault or ProgramError for the errors."""
    _note_host_clocks(context)
    faults = [found for found in context.findings if found.severity == "error"]
    errors = []
    warn([found for found in context.findings if found not in faults])
    for problem in context.problems.errors:
        if problem.is_noticed:
            cause = replace(problem.diagnostic, severity="warning")
            print(f"The program checked for this error. Its cause:\n{cause}", file=sys.stderr)
        else:
            errors.append(_unnoticed(problem))
    text = "\n\n".join([*errors, *map(str, faults)])
    if faults:
        raise KernelFault(text, faults)
    if errors:
        raise ProgramError(text)


def _unnoticed(problem: HostError) -> str:
    if problem.code is Code.SUCCESS or problem.is_librarys:
        return str(problem.diagnostic)
    if problem.is_launch:
        advice = (
            "The kernel never ran, and the program never checked. "
            "Call cudaGetLastError() after a launch."
        )
    else:
        advice = "The call did nothing. Check the error that each CUDA call returns."
    return f"{problem.diagnostic}\n{advice}"


def _note_host_clocks(context: Context) -> None:
    if context.timeline.waits and _HOST_CLOCKS.search(context.texts.code):
        included = "the workbench's checks. Time kernels with events, or run with --nvcc."
        if context.target.is_simulated:
            included = (
                "the simulator, and are not GPU times. For an estimate of those, put "
                "cudaEventRecord before and after the work, and call cudaEventElapsedTime."
            )
        note(f"times that the program took with a host clock include {included}")
