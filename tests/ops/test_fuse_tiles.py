import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import workbench as wb
from workbench.ops import layouts


def permuted(shape, order, dtype=torch.float32, device="cpu"):
    x = torch.empty_permuted(shape, order, dtype=dtype, device=device)
    return x.copy_(torch.randint(0, 100, shape))


def is_tiled(fused):
    return "__shared__" in fused.source


def test_a_transposed_input_is_read_wide_and_wastes_no_sector():
    x, b, fused = torch.randn(128, 192), torch.randn(192, 128).T, wb.fuse("x + b")
    report = wb.inspect(fused, x, b)
    assert not report.findings and not report.notes
    assert report.counters.global_load_requests == 2 * x.numel() // (4 * 32)
    assert report.counters.global_load_efficiency == report.counters.global_store_efficiency == 1
    assert_close(report.outputs, x + b, check_stride=True)
    assert wb.compile(fused.source).fused.local_bytes == 0


@pytest.mark.parametrize(
    ("shape", "order", "dtype"),
    [
        ((101, 67), (1, 0), torch.float32),
        ((72, 136), (1, 0), torch.bfloat16),
        ((70, 66), (1, 0), torch.float64),
        ((100, 96), (1, 0), torch.uint8),
        ((2, 3, 20, 30), (0, 2, 3, 1), torch.float32),
        ((2, 40, 8, 9), (0, 2, 3, 1), torch.float16),
        ((500, 3), (1, 0), torch.int64),
        ((50, 3, 60), (2, 1, 0), torch.float32),
    ],
)
def test_permutations_ragged_sizes_and_dtypes(device, shape, order, dtype):
    b, fused = permuted(shape, order, dtype, device), wb.fuse("x - 2 * b")
    x = b.flip(0).contiguous()
    assert_close(fused(x, b), x - 2 * b)
    assert is_tiled(fused)
    assert not wb.inspect(fused, x, b).findings


def test_beside_broadcasts_numbers_other_dtypes_and_several_results(device):
    x, row = torch.randn(64, 100, device=device), torch.randn(100, device=device)
    b = permuted((64, 100), (1, 0), torch.float16, device)
    mask = permuted((65, 100), (1, 0), device=device)[1:] > 50
    fused = wb.fuse("x * a + b + row + column, where(mask, b, 0)")
    found = fused(x, 0.5, b, row, x[:, :1], mask)
    assert_close(found, (x * 0.5 + b + row + x[:, :1], b * mask))
    assert is_tiled(fused)


def test_a_transposing_copy_and_an_update_in_place(device):
    x = torch.randn(80, 80, device=device)
    assert_close(wb.fuse("x")(x.T, out=torch.empty_like(x)), x.T)
    assert is_tiled(wb.fuse("x"))
    expected = x + x.T
    assert_close(wb.fuse("x + b")(x, x.T, out=x), expected)


def test_the_random_numbers_are_those_of_any_other_layout(device):
    def drawn(b):
        torch.manual_seed(3)
        return fused(x, b)

    fused, x = wb.fuse("x + b + rand()"), torch.zeros(60, 70, device=device)
    assert torch.equal(drawn(x), drawn(x.T.contiguous().T)) and is_tiled(fused)


@pytest.mark.parametrize(("inputs", "tiled"), [(7, True), (20, False)])
def test_many_inputs_get_smaller_tiles_or_none(device, inputs, tiled):
    fused = wb.fuse(" + ".join(f"x{k}" for k in range(inputs)))
    xs = permuted((inputs, 64, 64), (0, 2, 1), device=device)
    assert_close(fused(*xs, out=torch.empty(64, 64, device=device)), xs.sum(0))
    assert is_tiled(fused) == tiled


def test_small_matrices_and_plain_gaps_need_no_tiles():
    fused, x = wb.fuse("x + b"), torch.randn(100, 4, 4)
    for first, second in ((x, x.mT), (torch.ones(64, 64), torch.ones(64, 128)[:, ::2])):
        assert_close(fused(first, second), first + second)
        assert not is_tiled(fused)


def test_indices_of_64_bits(device, monkeypatch):
    monkeypatch.setattr(layouts, "MOST_NARROW_INDEX", 0)
    fused, b = wb.fuse("x + b + 64"), permuted((2, 65, 63), (0, 2, 1), device=device)
    assert_close(fused(b.contiguous(), b), b + b + 64)
    assert is_tiled(fused) and "using Index = unsigned long long;" in fused.source


def test_offsets_beyond_32_bits():
    b = torch.empty(2**32 + 64, dtype=torch.uint8).as_strided((64, 65), (1, 2**26))
    b.copy_(torch.randint(0, 99, b.shape))
    fused = wb.fuse("b + 1")
    assert_close(fused(b, out=torch.empty(64, 65, dtype=torch.uint8)), b + 1)
    assert is_tiled(fused)


@pytest.mark.slow
@pytest.mark.real_gpu
@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@settings(max_examples=25)
@given(data=st.data(), sides=st.tuples(*[st.sampled_from([2, 30, 64, 77, 264])] * 2))
def test_any_permutations_and_offsets(where, data, sides):
    def view():
        order = data.draw(st.permutations(range(3)))
        dtype = data.draw(st.sampled_from([torch.float32, torch.float16]))
        start, spare = data.draw(st.sampled_from([(0, 0), (0, 0), (1, 1), (0, 8), (4, 8)]))
        whole = permuted([size + spare for size in shape], order, dtype, where)
        return whole[tuple(slice(start, start + size) for size in shape)]

    shape = data.draw(st.permutations([*sides, 2]))
    x, y, outs = view(), view(), (view(), view())
    wb.fuse("x - y, y")(x, y, out=outs)
    assert_close(outs, (x - y, y), check_dtype=False)
