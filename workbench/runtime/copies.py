"""Copies of a function's arguments, in which views of one tensor are still views of one."""

from typing import Any

import numpy as np
import torch

from workbench.core.buffers import as_buffer, root_array
from workbench.core.torch_private import tree_map


def copy_arrays(tree: Any, device: torch.device | None = None) -> Any:
    """`device`, if given, is where the copies of tensors go."""
    storages: dict[tuple[torch.device | None, int], Any] = {}
    copies: dict[int, Any] = {}

    def copy_tensor(tensor: torch.Tensor) -> torch.Tensor:
        place = device or tensor.device
        is_plain = tensor.layout == torch.strided and not (tensor.is_conj() or tensor.is_neg())
        if not is_plain or tensor.is_meta or not tensor.numel():
            return tensor.detach().to(place, copy=True)
        storage = tensor.untyped_storage()
        key = (tensor.device, storage.data_ptr())
        if key not in storages:
            whole = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
            storages[key] = whole.to(place, copy=True).untyped_storage()
        copy = torch.empty(0, dtype=tensor.dtype, device=place)
        copy.set_(storages[key], tensor.storage_offset(), tensor.size(), tensor.stride())
        if tensor.is_leaf and tensor.grad is not None:
            copy.grad = copy_leaf(tensor.grad)
        return copy.requires_grad_(tensor.requires_grad and tensor.is_leaf)

    def copy_ndarray(array: Any) -> Any:
        root = root_array(array)
        if not root.flags.forc or not array.size or array.dtype.hasobject:
            return array.copy()
        if (key := (None, id(root))) not in storages:
            storages[key] = root.ravel("K").copy()
        offset = array.ctypes.data - root.ctypes.data
        return np.ndarray(array.shape, array.dtype, storages[key], offset, array.strides)

    def copy_cupy_array(array: Any) -> Any:
        root = array if array.base is None else array.base
        if not array.size or not (root.flags.c_contiguous or root.flags.f_contiguous):
            return array.copy()
        with array.device:
            if (key := (None, id(root))) not in storages:
                storages[key] = root.copy(order="A")
            start = storages[key].data + (array.data.ptr - root.data.ptr)
            return type(array)(array.shape, array.dtype, start, array.strides)

    def copy_leaf(leaf: Any) -> Any:
        if id(leaf) not in copies:
            if isinstance(leaf, torch.Tensor):
                copies[id(leaf)] = copy_tensor(leaf)
            elif isinstance(leaf, np.ndarray):
                copies[id(leaf)] = copy_ndarray(leaf)
            else:
                copies[id(leaf)] = copy_cupy_array(leaf) if as_buffer(leaf) else leaf
        return copies[id(leaf)]

    return tree_map(copy_leaf, tree)
