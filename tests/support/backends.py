"""Runs one launch on each of the simulator's backends, and compares what comes of it."""

from contextlib import contextmanager, suppress
from dataclasses import dataclass
from unittest import mock

import numpy as np
import torch

import workbench as wb
from workbench.analysis.sampling import ONLY_INTERPRETED
from workbench.backends.interpreter.image import SimulatedImage
from workbench.backends.native.image import NativeImage
from workbench.core.defects import Deadlock, Timeout
from workbench.core.torch_private import tree_leaves
from workbench.measure.poison import bits
from workbench.runtime.copies import copy_arrays
from workbench.runtime.overrides import Recorder, overriding


@contextmanager
def native_launches():
    """Gives a list of the jobs that run natively inside the block."""
    jobs, launch = [], NativeImage.launch

    def noting(image, job, **named):
        result = launch(image, job, **named)
        if not isinstance(result, str):
            jobs.append(job)
        return result

    with mock.patch.object(NativeImage, "launch", noting):
        yield jobs


@contextmanager
def natively():
    """Fails if anything inside is interpreted, or nothing is launched."""
    refusing = mock.patch.object(
        SimulatedImage, "launch", side_effect=AssertionError("interpreted")
    )
    with wb.options(raw=True, checks="auto"), refusing, native_launches() as jobs:
        yield
    assert jobs


@dataclass
class Run:
    values: list
    findings: list
    printed: str

    @property
    def is_defined(self):
        """Whether nothing that it did depends on an order or on garbage."""
        return not any(isinstance(found.defect, ONLY_INTERPRETED) for found in self.findings)

    @property
    def has_one_result(self):
        """A launch that is abandoned stops at another point on each backend."""
        endless = (isinstance(found.defect, Timeout | Deadlock) for found in self.findings)
        return not any(endless)

    @property
    def faults(self):
        return [found for found in self.findings if not isinstance(found.defect, ONLY_INTERPRETED)]

    @property
    def reports(self):
        return sorted(map(str, self.faults))


def run_with(launch, arguments, **options):
    values, recorder = copy_arrays(list(arguments)), Recorder(raises=False)
    with wb.options(**options), overriding(recorder=recorder), suppress(wb.KernelFault):
        launch(*values)
    recorder.restore_variables()
    findings = [found for record in recorder.launches for found in record.findings]
    return Run(values, findings, "".join(record.printed for record in recorder.launches))


def interpreted(launch, *arguments, **options):
    return run_with(launch, arguments, checks="all", **options)


def native(launch, *arguments, **options):
    with natively():
        return run_with(launch, arguments, **options)


def assert_same_bits(ours, theirs):
    for a, b in zip(tree_leaves(ours.values), tree_leaves(theirs.values), strict=True):
        if isinstance(a, torch.Tensor | np.ndarray):
            assert torch.equal(bits(torch.as_tensor(a)), bits(torch.as_tensor(b)))


def assert_backends_agree(launch, *arguments, **options):
    """Findings must match word for word. Returns the native run."""
    ours, theirs = native(launch, *arguments, **options), interpreted(launch, *arguments, **options)
    assert ours.reports == theirs.reports
    assert sorted(ours.printed.splitlines()) == sorted(theirs.printed.splitlines())
    if theirs.has_one_result:
        assert_same_bits(ours, theirs)
    return ours
