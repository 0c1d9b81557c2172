"""Runs a right answer on the GPU at a realistic size, beside torch. The score is not affected."""

from dataclasses import dataclass

import torch

from workbench.backends.gpu import timing
from workbench.backends.targets import current_target
from workbench.core.card_choice import with_article
from workbench.core.editable import editing_only
from workbench.core.errors import WorkbenchError
from workbench.core.wording import duration
from workbench.grading.answers import Answer
from workbench.grading.cases import Case, torch_defaults
from workbench.grading.exercises import spelled
from workbench.grading.launches import editable_in
from workbench.grading.settings import Sizes
from workbench.measure.poison import is_poison
from workbench.measure.trials import differs, tensors_in
from workbench.runtime.launch_options import Mode
from workbench.runtime.overrides import Recorder, overriding

_MOST_SECONDS = 2.0


@dataclass(frozen=True)
class GpuRun:
    """Either `problem` says what went wrong, or the seconds are the medians of many runs."""

    device: str
    sizes: Sizes
    problem: str = ""
    seconds: float = 0.0
    torch_seconds: float = 0.0
    # The card that the exercise is for, if this one is older.
    needs: str = ""

    def __str__(self) -> str:
        if self.needs:
            needed = f"{with_article(self.needs)} or newer"
            return f"It was not timed, since it needs {needed}, and this GPU is {self.device}."
        heading = f"On {self.device}, at {spelled(self.sizes)}"
        if self.problem:
            return f"{heading}, something went wrong. It does not change the score.\n{self.problem}"
        ratio = self.torch_seconds / self.seconds
        speed = f"{ratio:.3g} times as fast" if ratio >= 1 else f"{1 / ratio:.3g} times as slow"
        return (
            f"{heading}: right, in {duration(self.seconds)}. The torch reference takes "
            f"{duration(self.torch_seconds)}, so yours is {speed}."
        )


def run_full_size(answer: Answer, seed: int) -> GpuRun | None:
    """Only for an answer that is clean in the simulator, since a stuck barrier can hang a GPU."""
    sizes, device = answer.exercise.settings.sizes.timed, "the GPU"
    if sizes is None:
        return None
    try:
        if (target := current_target()).is_simulated:
            return None
        device = target.card.name
        if target.card.capability < (needed := answer.exercise.card).capability:
            return GpuRun(device, sizes, needs=needed.name)
        case = Case(answer.exercise, sizes, seed, 0, "cuda")
        with editing_only(editable_in(answer.exercise)):
            return _run(answer.for_this_machine(), case, device)
    except WorkbenchError as error:
        problem = str(error)
    except torch.OutOfMemoryError:
        problem = "The GPU has too little free memory. Delete large tensors that you do not need."
    except Exception as error:  # Whatever torch or the driver raises, the verdict stands.
        said = str(error).partition("\n")[0]
        problem = f"{type(error).__name__}: {said}\n`workbench doctor` checks the GPU."
    return GpuRun(device, sizes, problem)


def _run(answer: Answer, case: Case, device: str) -> GpuRun:
    arguments, recorder = case.fresh_arguments(), Recorder()
    launch = answer.prepared(case, arguments)
    with overriding(forced=Mode.GUARDED, recorder=recorder, timeout=_MOST_SECONDS):
        launch()
    if problem := case.first_problem(arguments, recorder):
        return GpuRun(device, case.sizes, str(problem))
    # The tensors that the answer both reads and writes, each with its first contents.
    pairs = zip(tensors_in(arguments), tensors_in(case.arguments), strict=True)
    changed = [(now, was) for now, was in pairs if differs(now, was) and not is_poison(was).all()]

    def reset() -> None:
        """A count that is never zeroed again could send an unguarded kernel out of bounds."""
        recorder.restore_variables()
        for tensor, start in changed:
            tensor.copy_(start)

    with overriding(forced=Mode.RAW, recorder=Recorder()):
        mine = timing.time_on_gpu(launch, reset)
    with torch_defaults("cuda"):
        theirs = timing.time_on_gpu(lambda: case.call_reference(arguments), reset)
    return GpuRun(device, case.sizes, seconds=mine.median, torch_seconds=theirs.median)
