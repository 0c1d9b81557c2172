"""Runs a size of a failed `wb.check` again for the debugger, and explains a wrong element."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch

from workbench.debugger.keeper import Keeper
from workbench.debugger.session import Debugger
from workbench.measure import trials
from workbench.measure.diagnosis.diagnosis import Diagnosis, diagnose
from workbench.measure.diagnosis.evidence import GivenInput, WrongRun, judged_output
from workbench.measure.line_limit import line_limited
from workbench.measure.oracle import as_tensor
from workbench.measure.reruns import rerunning
from workbench.measure.trials import Function, StepSnapshot, TrialCase, run_steps
from workbench.measure.verdicts import Judge
from workbench.runtime.launch_options import Analyses, Mode
from workbench.runtime.overrides import Recorder, overriding
from workbench.runtime.records import LaunchRecord


def kept_run(mine: Function, case: TrialCase) -> tuple[Debugger, StepSnapshot, Recorder]:
    keeper, recorder = Keeper(), Recorder(Analyses(is_thorough=True), raises=False)
    with overriding(keeper=keeper):
        last = run_steps(mine, case, recorder, mode=Mode.SIMULATED)[-1]
    return Debugger(keeper.launches, last.tree, keeper.notes), last, recorder


def diagnose_step(mine: Function, judge: Judge, step: int) -> Diagnosis | None:
    """`step` is the first that fails, from 0."""
    case = replace(judge.oracle.case, draws=judge.oracle.case.draws[: step + 1])
    debugger, last, recorder = kept_run(mine, case)
    outputs = {
        index: judged_output(name, as_tensor(last.values[index]), problem)
        for index, name, problem in judge.each_output(step, last)
    }
    index = next((k for k, found in outputs.items() if found.wrong is not None), None)
    if index is None or debugger.notes:
        return None
    named = zip(judge.labels, last.arguments, case.tensors, strict=True)
    run = WrongRun(
        debugger, [GivenInput(*found) for found in named], outputs.pop(index), [*outputs.values()]
    )
    if step == 0:
        functions = map(line_limited, (judge.oracle.reference, mine))
        theirs, ours = (partial(_output, f, case, index, recorder.launches) for f in functions)
        run = replace(run, reference=theirs, mine=ours)
    return diagnose(run)


def _output(
    function: Function,
    case: TrialCase,
    index: int,
    like: Sequence[LaunchRecord],
    tensors: list[torch.Tensor],
) -> torch.Tensor:
    with rerunning(like) as recorder:
        return as_tensor(trials.first_step_on(function, case, tensors, recorder)[index])
