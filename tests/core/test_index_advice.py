"""An index that has overflowed or wrapped round is named as such, on every backend."""

import numpy as np
import pytest
import torch
from support.backends import assert_backends_agree
from support.simulated_guard import run_guarded

import workbench as wb

WRAPS = "An unsigned index wraps round when it goes below 0"
ROWS, COLUMNS = 5, 1 << 29


def launch_of(body, element="float", threads=ROWS):
    source = f"""__global__ void k(const {element}* x, float* y, int n) {{
        __shared__ volatile float s[8], wide[4][128];
        int t = threadIdx.x;
        {body}
    }}"""
    return wb.compile(source).k[1, threads]


@pytest.fixture
def huge(tmp_path):
    """Over 2**31 bytes in a sparse file, which takes no memory."""
    return np.memmap(tmp_path / "huge", np.uint8, "w+", shape=ROWS * COLUMNS)


def message_everywhere(launch, *arguments):
    messages = {found.message for found in run_guarded(launch, *arguments)}
    for run in (launch, launch.raw):
        with pytest.raises(wb.KernelFault) as fault:
            run(*arguments)
        messages |= {found.message for found in fault.value.findings}
    (message,) = messages
    return message


def test_a_product_past_the_largest_int_is_named(huge):
    y = np.zeros(ROWS, np.float32)
    message = message_everywhere(launch_of("y[t] = x[t * n];", "unsigned char"), huge, y, COLUMNS)
    assert "thread 4 of block 0 reads x[-2147483648]" in message
    assert "has overflowed: an int holds at most 2,147,483,647, and x has 2,684,354,560" in message
    assert "size_t or long long" in message
    huge[4 * COLUMNS] = 7
    launch_of("y[t] = x[(size_t)t * n];", "unsigned char")(huge, y, COLUMNS)
    assert y[4] == 7


def test_an_offset_in_bytes_can_overflow_too(huge):
    launch = launch_of("y[t] = *(const float*)((const char*)x + t * n);")
    x, y = huge.view(np.float32), np.zeros(ROWS, np.float32)
    assert "Has an offset in bytes overflowed?" in message_everywhere(launch, x, y, COLUMNS)


def test_a_small_slip_in_a_huge_array_is_no_overflow(huge):
    launch = launch_of("y[t] = x[t - 1];", "unsigned char")
    message = message_everywhere(launch, huge, np.zeros(ROWS, np.float32), 0)
    assert message.endswith("before the start of x. An index must not be negative.")


def test_overflow_is_only_asked_about_in_a_small_array():
    launch = launch_of("y[t] = x[t * n * n / 16 % (1 << 30)];", threads=2)
    message = message_everywhere(launch, torch.ones(8), torch.zeros(8), 50_000)
    assert "Has a product in it overflowed?" in message


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    "body",
    [
        "y[t] = x[threadIdx.x - 1];",
        "if (threadIdx.x - 1 >= 0) y[t] = x[threadIdx.x - 1];",
        "y[t] = x[(threadIdx.x - 1) * n + 1];",
        "y[t] = (x + n)[threadIdx.x - 1];",
        "y[t] = ((const float2*)x)[threadIdx.x - 1].y;",
        "size_t i = t;\ny[t] = x[i - 1];",
        "s[threadIdx.x - 1] = 1;",
        "unsigned left = t - 1;\ns[left] = 1;",
        "wide[threadIdx.x - 1][t] = 1;",
        "wide[0][threadIdx.x - 1] = 1;",
    ],
)
def test_an_unsigned_index_that_wraps_is_named(body, threads):
    launch, arguments = launch_of(body, threads=threads), (torch.ones(16), torch.zeros(16), 2)
    assert WRAPS in message_everywhere(launch, *arguments)
    (finding,) = wb.inspect(launch, *arguments).findings
    assert WRAPS in finding.message


@pytest.mark.parametrize(
    "body", ["y[t] = x[t - 1];", "s[(int)threadIdx.x - 1] = 1;", "y[t] = x[1000000000 * n];"]
)
def test_a_signed_index_is_not_said_to_wrap(body):
    (finding,) = assert_backends_agree(
        launch_of(body, threads=1), torch.ones(8), torch.ones(8), 2
    ).findings
    assert "unsigned" not in finding.message


@pytest.mark.gpu
@pytest.mark.real_gpu
def test_the_gpu_names_both():
    x = torch.empty(ROWS * COLUMNS, dtype=torch.uint8, device="cuda")
    y = torch.zeros(ROWS, device="cuda")
    for body, words in (("x[t * n]", "has overflowed"), ("x[threadIdx.x - 1]", WRAPS)):
        with pytest.raises(wb.KernelFault, match=words):
            launch_of(f"y[t] = {body};", "unsigned char")(x, y, COLUMNS)
