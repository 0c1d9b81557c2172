"""The kernels that the benchmarks set beside cuBLAS and flash attention are right, and clean."""

import pytest
import torch
from torch.nn import functional

import workbench as wb
from benchmarks import last_rungs

pytestmark = [pytest.mark.slow, pytest.mark.real_gpu]


@pytest.mark.parametrize(
    ("make", "dtype"),
    [(last_rungs.float_matmul, torch.float32), (last_rungs.half_matmul, torch.float16)],
)
def test_a_matmul(make, dtype, device):
    def inputs(k):
        return torch.randn(128, k, dtype=dtype, device=device), torch.randn(k, 256, dtype=dtype, device=device)  # fmt: skip

    with wb.options(target="A100", checks="all"):
        assert wb.check(make(), torch.mm, inputs, sizes=[64, 256], multiple_of=64)


def test_causal_attention(device):
    q, k, v = torch.randn(3, 1, 2, 192, 64, generator=torch.Generator().manual_seed(0)).half()
    expected = functional.scaled_dot_product_attention(3 * q.float(), k.float(), v.float(), is_causal=True)  # fmt: skip
    with wb.options(target="A100", checks="all"):
        found = last_rungs.causal_attention()((3 * q).to(device), k.to(device), v.to(device))
    torch.testing.assert_close(found.cpu().float(), expected, rtol=5e-3, atol=5e-3)
