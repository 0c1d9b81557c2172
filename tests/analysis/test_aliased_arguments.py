"""Where two arguments are one buffer, a finding uses the name that its line does."""

import pytest
import torch
from support import drawn
from support.backends import assert_backends_agree
from support.simulated_guard import run_guarded

import workbench as wb

SOURCE = """\
__device__ __noinline__ void put(int* to, int value) { *to = value; }
__global__ void k(const int* in, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    BODY
}"""
SAME = "In this launch `in` and `out` are the same memory."


def launch_of(body, grid=1):
    return wb.compile(SOURCE.replace("BODY", body)).k[grid, 2]


def messages_of(launch, *arguments):
    """From the optimised build, and from the unoptimised one."""
    with pytest.raises(wb.KernelFault) as fault:
        launch(*arguments)
    return [
        found.message for found in (*fault.value.findings, *wb.inspect(launch, *arguments).findings)
    ]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("out[i] = in[i + 1] + 1;", "writes out[1], which thread 0 reads as in[1]"),
        ("put(out + i, in[i + 1] + 1);", "writes out[1], which thread 0 reads as in[1]"),
        ("atomicAdd(&out[i], in[i + 1]);", "updates out[1], which thread 0 reads as in[1]"),
        ("out[i] = i;\nout[4 + i] = in[i + 1];", "reads in[1], which thread 1 writes as out[1]"),
    ],
)
def test_a_race_says_that_they_are_one(body, words):
    x = torch.ones(8, dtype=torch.int32)
    for message in messages_of(launch_of(body), x, x, 8):
        assert words in message
        assert f"{SAME} Pass separate arrays" in message
    launch_of(body)(x, x.clone(), 8)


def test_a_race_through_one_of_them_does_not_blame_the_other():
    x = torch.ones(8, dtype=torch.int32)
    for message in messages_of(launch_of("out[0] = i + in[1];"), x, x, 8):
        assert "writes out[0], which thread" in message
        assert "`in`" not in message


def test_views_that_overlap_are_said_to():
    x = torch.ones(9, dtype=torch.int32)
    for message in messages_of(launch_of("out[i] = in[i] + 1;"), x[:8], x[1:], 8):
        assert "`in` and `out` overlap in memory" in message


def test_an_overrun_has_the_name_on_its_line_on_every_backend():
    launch, x = launch_of("out[i + n] = in[i];"), torch.ones(8, dtype=torch.int32)
    (finding,) = assert_backends_agree(launch, x, x, 8).findings
    assert "writes out[8], but out has 8 elements" in finding.message
    assert run_guarded(launch, x, x, 8) == [finding]


def test_a_picture_still_marks_the_race():
    x = torch.ones(8, dtype=torch.int32)
    report = wb.inspect(launch_of("out[i] = in[i + 1] + 1;"), x, x, 8)
    assert "A race on in[1]" in drawn.words(report.show("threads"))
