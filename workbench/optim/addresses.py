"""Reads the addresses of many tensors, and checks that each is laid out as a kernel expects.

With a thousand small parameters, doing that from Python takes far longer than the update. So the
loop is also in addresses.ll, which LLVM compiles with no need for a C++ compiler.
"""

import ctypes
from array import array
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_int64, c_void_p, py_object
from functools import cache
from pathlib import Path
from typing import Any

import torch
from jinja2 import StrictUndefined, Template
from torch import Tensor

from workbench.backends.interpreter.decoding import Unsupported
from workbench.core import torch_private
from workbench.core.buffers import dtype_name
from workbench.ops.operands import Form, own_address
from workbench.optim import states

# What stands in place of an address. One with NO_MEMORY is empty, or its values are not stored.
MISSING, UNFIT, NO_MEMORY = range(3)
_PYTHON_FUNCTIONS = ("PyDict_GetItem", "PyList_GetItem", "PyType_IsSubtype")
_LOOP = ctypes.PYFUNCTYPE(None, py_object, c_int64, c_void_p, c_int64, *[c_void_p] * 3)


class AddressReader:
    """Of the `items` themselves, of their gradients, or of what each has under `key`.

    It keeps no reference to a gradient or an entry.
    """

    def __init__(
        self, items: Sequence[Any], forms: Sequence[Form], *, grads: bool = False, key: str = ""
    ) -> None:
        self._items, self._forms, self._grads, self._key = list(items), forms, grads, key
        self._loop = native_loop()
        self._rows = array("q", (w for form in forms for w in _row(form)) if self._loop else ())
        self._has_agreed = False

    def read(self) -> bytes:
        """A 64-bit word for each item."""
        if self._has_agreed:
            return self.natively()
        words = self.in_python()
        # A subclass or a mode of torch's can change what Python sees, and then Python is right.
        has_address = max(array("Q", words)) > NO_MEMORY
        self._has_agreed = has_address and self._loop is not None and self.natively() == words
        return words

    def in_python(self) -> bytes:
        items = self._items
        if self._key:
            items = [item.get(self._key) for item in items]
        elif self._grads:
            items = [item.grad for item in items]
        return array("Q", map(_address, items, self._forms)).tobytes()

    def natively(self) -> bytes:
        assert self._loop
        count, key = len(self._items), id(self._key) if self._key else None
        words, (rows, _) = (c_int64 * count)(), self._rows.buffer_info()
        self._loop(self._items, count, key, self._grads, id(Tensor), rows, words)
        return bytes(words)


def _address(value: Any, form: Form) -> int:
    if value is None:
        return MISSING
    is_dense = isinstance(value, Tensor) and value.layout == torch.strided
    if not (is_dense and value.shape == form.shape and states.has_form(value, form)):
        return UNFIT
    return own_address(value) or NO_MEMORY


def _row(form: Form) -> Iterator[int]:
    kinds = f"dtype_{dtype_name(form.dtype)}", f"device_type_{form.device.type}"
    yield from map(torch_private.native_constant, kinds)
    yield -1 if form.device.index is None else form.device.index
    yield len(form.shape)
    yield form.dtype.itemsize
    for extent in zip(form.shape, form.strides, strict=True):
        yield from extent


@cache
def native_loop() -> Callable[..., None] | None:
    """None if this torch or this processor lacks what it needs."""
    from workbench.backends.native.machine import EXTERNAL, MachineCode, export

    symbols, offset = torch_private.tensor_symbols(), torch_private.tensor_offset()
    if symbols is None or offset is None:
        return None
    for name, address in symbols.items():
        export(f"torch.{name}", address)
    for name in _PYTHON_FUNCTIONS:
        export(name, ctypes.cast(ctypes.pythonapi[name], c_void_p).value or 0)
    text = Template(
        Path(__file__).with_suffix(".ll").read_text(), undefined=StrictUndefined
    ).render(
        torch=f"{EXTERNAL}torch.",
        python=EXTERNAL,
        tensor_offset=offset,
        type_offset=object.__basicsize__ - ctypes.sizeof(c_void_p),
        missing=MISSING,
        unfit=UNFIT,
        no_memory=NO_MEMORY,
    )
    try:
        code = MachineCode(text)
    except Unsupported:
        return None
    loop: Any = _LOOP(code.address_of("read_addresses"))
    loop.code = code  # Keeps it loaded.
    return loop
