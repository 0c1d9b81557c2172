"""What runs inside a worker process. Importing it loads torch, which workers then share."""

import os
import re
import resource
import signal
import tempfile
import threading
from multiprocessing import connection, parent_process
from pathlib import Path

import torch

from workbench.classroom.jobs import Caps, GradingJob, Result, grader_fault, versions
from workbench.core.sources import SourceFile
from workbench.core.version import __version__
from workbench.grading.exercises import Exercise, spelled
from workbench.grading.judging import judge
from workbench.grading.verdicts import NOT_COMPILED, NOT_SIMULATED

_MOST_CHARACTERS = 8000
_NO_MEMORY = re.compile(
    r"^(nvrtc|.*catastrophic)?.*error: (out of memory|NVRTC_ERROR_OUT_OF_MEMORY)", re.M
)


def start(caps: Caps) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    torch.set_num_threads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    versions()  # Loads the compiler, before the cap.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Cap data, not address space: torch and CUDA reserve far more of that than they use.
    status = re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())
    limit = (int(status[1]) << 10 if status else 0) + (caps.mebibytes << 20)
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = limit if soft == resource.RLIM_INFINITY else min(limit, soft)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    # Silence NVRTC's out-of-memory message on stderr, since the grader reports it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _end_with_parent() -> None:
    """Keeps a worker that is stuck in the compiler from outliving a killed grader."""
    if parent := parent_process():
        connection.wait([parent.sentinel])
        os._exit(1)


def grade_within(job: GradingJob, seconds: float) -> Result:
    """After that much CPU time SIGPROF ends the process, even inside the compiler."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return grade(job)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def grade(job: GradingJob) -> Result:
    """Raises MemoryError at the cap. Any other exception is reported as the grader's fault."""
    if job.version != __version__:
        return grader_fault(f"The worker has version {__version__}, and the grader {job.version}.")
    with tempfile.TemporaryDirectory() as root:
        (folder := Path(root, job.exercise)).mkdir()
        for name, text in job.files.items():
            (folder / name).write_text(text, encoding="utf-8")
        try:
            verdict, _ = judge(Exercise(folder), SourceFile("", job.source), job.seed)
        except MemoryError:
            raise
        except Exception as error:
            said = str(error).replace(f"{root}/", "")[:_MOST_CHARACTERS]
            return grader_fault(f"{type(error).__name__}: {said}")
    if NOT_COMPILED in verdict.reasons and _NO_MEMORY.search(verdict.message):
        raise MemoryError
    if NOT_SIMULATED in verdict.reasons:
        return Result(ungraded=f"The simulator cannot run it. {verdict.message}"[:_MOST_CHARACTERS])
    return Result(
        points=verdict.points,
        steps=[(step.name, step.state, step.weight) for step in verdict.steps],
        reasons=list(verdict.reasons),
        message=verdict.message[:_MOST_CHARACTERS],
        case=spelled(verdict.sizes),
        readings=[
            (found.limit.label, found.limit.spelled(found.value), str(found.limit), found.is_met)
            for found in verdict.readings
        ],
        notes=[note[:_MOST_CHARACTERS] for note in verdict.notes],
        versions=versions(),
    )
