"""Runs one launch on each of the simulator's backends, and compares what comes of it."""

from contextlib import contextmanager, suppress
from dataclasses import dataclass
from unittest import mock

import numpy as np

import workbench as wb
from workbench.analysis.sampling import ONLY_INTERPRETED
from workbench.backends.native.image import NativeImage
from workbench.runtime.copies import copy_arrays
from workbench.runtime.overrides import Recorder, overriding


@contextmanager
def native_launches():
    """Gives a list of the jobs that run natively inside the block."""
    jobs, launch = [], NativeImage.launch

    def noting(image, job, **named):
        jobs.append(job)
        return launch(image, job, **named)

    with mock.patch.object(NativeImage, "launch", noting):
        yield jobs


@dataclass
class Run:
    values: list
    findings: list
    printed: str

    @property
    def is_defined(self):
        """Whether nothing that it did depends on an order or on garbage."""
        return not any(isinstance(found.defect, ONLY_INTERPRETED) for found in self.findings)


def run_with(launch, arguments, **options):
    values, recorder = copy_arrays(list(arguments)), Recorder(raises=False)
    with wb.options(**options), overriding(recorder=recorder), suppress(wb.KernelFault):
        launch(*values)
    recorder.restore_variables()
    (record,) = recorder.launches
    return Run(values, list(record.findings), record.printed)


def interpreted(launch, *arguments, **options):
    return run_with(launch, arguments, checks="all", **options)


def native(launch, *arguments, **options):
    with native_launches() as jobs:
        run = run_with(launch, arguments, raw=True, **options)
    assert jobs, "it fell back to the interpreter"
    return run


def assert_same_bits(ours, theirs):
    for position, (a, b) in enumerate(zip(ours.values, theirs.values, strict=True)):
        bits = (np.atleast_1d(np.asarray(value)).view(np.uint8) for value in (a, b))
        np.testing.assert_array_equal(*bits, f"argument {position}")


def assert_backends_agree(launch, *arguments, **options):
    """Findings must match word for word. Returns the native run."""
    ours, theirs = native(launch, *arguments, **options), interpreted(launch, *arguments, **options)
    assert sorted(map(str, ours.findings)) == sorted(map(str, theirs.findings))
    assert sorted(ours.printed.splitlines()) == sorted(theirs.printed.splitlines())
    if not any(found.kind in ("timeout", "barrier", "warp-mask") for found in ours.findings):
        assert_same_bits(ours, theirs)
    return ours
