"""The native loop over tensors must give what the one in Python does."""

from array import array

import pytest
import torch
from torch import nn

from workbench.core import torch_private
from workbench.optim.addresses import MISSING, NO_MEMORY, UNFIT, AddressReader, native_loop
from workbench.optim.states import dense_form

pytestmark = pytest.mark.real_gpu


class Subclass(nn.Parameter):
    pass


def words(reader):
    assert reader.natively() == reader.in_python()
    return array("Q", reader.natively()).tolist()


def unfit_for(model):
    other_device = "cpu" if model.is_cuda else "meta"
    return [
        model.mT,
        model.half(),
        model.int(),
        model[:2],
        model[0],
        model.flatten(),
        model[:1].expand_as(model),
        model.to_sparse(),
        model.to(other_device),
        torch._neg_view(model),
    ]


def test_this_torch_has_what_it_needs():
    assert native_loop() is not None


@pytest.mark.parametrize("name", ["aoti_torch_get_sizes", "aoti_torch_dtype_bfloat16"])
def test_a_torch_that_lacks_a_symbol_gets_no_native_loop(monkeypatch, name):
    find = torch_private._native_symbol
    monkeypatch.setattr(torch_private, "_native_symbol", lambda n: None if n == name else find(n))
    assert native_loop.__wrapped__() is None


def test_a_view_of_freed_memory_has_no_address(device):
    whole = torch.ones(8, dtype=torch.float64, device=device)
    views = [whole[:4], whole[3:]]
    reader = AddressReader(views, list(map(dense_form, views)))
    assert words(reader) == [whole.data_ptr(), whole.data_ptr() + 24]
    whole.untyped_storage().resize_(0)
    assert words(reader) == [NO_MEMORY] * 2


def test_tensors_of_any_form(device):
    tensors = [
        torch.ones(shape, dtype=dtype, device=device)
        for shape in [(), (3,), (2, 1, 4), (2, 1, 2, 1, 2, 3, 2)]
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)
    ]
    tensors += [torch.ones(9, 4, device=device)[1:].T, Subclass(torch.ones(2, device=device))]
    reader = AddressReader(tensors, list(map(dense_form, tensors)))
    assert words(reader) == [tensor.data_ptr() for tensor in tensors]


def test_entries(device, capfd):
    model = torch.ones(4, 1, 4, device=device)
    same = model.as_strided(model.shape, (4, 99, 1))
    unfit = [*unfit_for(model), 7, "text"]
    entries = [{"m": value} for value in (*unfit, same)] + [{}]
    reader = AddressReader(entries, [dense_form(model)] * len(entries), key="m")
    assert words(reader) == [UNFIT] * len(unfit) + [model.data_ptr(), MISSING]
    assert capfd.readouterr().err == ""


def test_gradients(device):
    params = [nn.Parameter(torch.ones(n, n, device=device)) for n in (3, 3, 3, 3, 3, 0)]
    params.append(torch.ones(3, 3, device=device))
    reader = AddressReader(params, list(map(dense_form, params)), grads=True)
    assert words(reader) == [MISSING] * 7
    params[0].square().sum().backward()
    params[2].grad = torch.ones_like(params[2]).T
    params[3].grad = torch.ones_like(params[3]).to_sparse()
    params[4].sgn().sum().backward()
    params[5].grad = torch.ones_like(params[5])
    address = params[0].grad.data_ptr()
    assert words(reader) == [address, MISSING, UNFIT, UNFIT, NO_MEMORY, NO_MEMORY, MISSING]


def test_python_is_left_only_once_the_two_have_agreed(device):
    class Redirected(nn.Parameter):
        grad = torch.ones(2, device=device)

    plain, redirected = (kind(torch.ones(2, device=device)) for kind in (nn.Parameter, Redirected))
    plain.grad = torch.ones_like(plain)
    for param in (redirected, plain):
        reader = AddressReader([param], [dense_form(param)], grads=True)
        for _ in range(2):
            assert array("Q", reader.read())[0] == param.grad.data_ptr()
    reader.in_python = None
    assert array("Q", reader.read())[0] == plain.grad.data_ptr()
