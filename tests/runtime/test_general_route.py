"""`launch` takes explicit options, returns its record, and shows nothing."""

import pickle

import pytest
import torch

import workbench as wb
from workbench.backends.targets import target_for
from workbench.core.devices import LaunchShape
from workbench.core.dialects import PROGRAM
from workbench.core.target import CPU, SIMULATED, SIMULATED_CARD, Backend, Device
from workbench.runtime.arguments import bind
from workbench.runtime.kernel import family_of
from workbench.runtime.launch import launch
from workbench.runtime.launch_options import Analyses, LaunchOptions, Mode

SOURCE = """__global__ void k(float* y, int n) {
    extern __shared__ volatile float s[];
    printf("hello\\n");
    if (n == 1) s[0] = 1;
    while (n == 2) atomicAdd(y, 1);
}"""


def launched(n, options, device="cpu"):
    entry = family_of(wb.compile(SOURCE).k).only
    arguments = bind(entry.signature, (torch.zeros(1, device=device), n))
    return launch(entry, LaunchShape((1, 1, 1), (1, 1, 1)), arguments, options)


@pytest.mark.parametrize("mode", [Mode.GUARDED, Mode.SIMULATED])
def test_bugs_and_text_are_in_the_record_and_nowhere_else(device, mode, capfd):
    record = launched(1, LaunchOptions(mode), device)
    assert ([found.kind for found in record.findings], record.printed) == (["out-of-bounds"], "hello\n")  # fmt: skip
    assert (record.ran_on == "simulator") == (device == "cpu" or mode is Mode.SIMULATED)
    assert capfd.readouterr() == ("", "")


def test_only_its_own_options_count():
    options = LaunchOptions(Mode.SIMULATED, step_limit=500, analyses=Analyses(counts=True))
    with wb.options(timeout=1e-9):
        record = launched(2, options)
    assert "after 500 simulator steps" in record.findings[0].message
    assert record.counters.instructions > 0 and record.trace is None


def test_advice_is_spelled_for_the_caller(device):
    options = LaunchOptions(Mode.GUARDED, timeout=0.01, caller=PROGRAM)
    assert "kernel<<<grid, block, bytes>>>" in launched(1, options, device).findings[0].message
    assert "`--timeout 120`" in launched(2, options, device).findings[0].message


def test_a_target_keeps_backend_device_and_card_apart():
    assert target_for(CPU) == SIMULATED
    target = target_for(Device("cuda", 1), simulates=True)
    assert (target.backend, str(target.device), target.card.name) == (Backend.SIMULATOR, "cuda:1", "T4")  # fmt: skip
    assert (SIMULATED_CARD.capability, SIMULATED_CARD.multiprocessors) == (75, 40)


def test_a_cards_file_uses_the_drivers_names():
    from cuda.bindings.driver import CUdevice_attribute

    names = {f"CU_DEVICE_ATTRIBUTE_{name}" for name in SIMULATED_CARD.attributes}
    assert names <= set(CUdevice_attribute.__members__)


def test_a_new_kernel_can_be_sent_to_another_process(square_source):
    kernel, y = pickle.loads(pickle.dumps(wb.compile(square_source).square)), torch.zeros(2)
    kernel[1, 2](torch.tensor([2.0, 3.0]), y, 2)
    assert y.tolist() == [4, 9]
