"""The table of a batch's gradients, which may be new tensors, or None, at every step."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from workbench.backends.gpu.tables import ResidentTable
from workbench.ops.operands import Form, own_address
from workbench.optim import states
from workbench.optim.addresses import MISSING, NO_MEMORY, AddressReader
from workbench.runtime.planned import NULL, ArgumentTable


class Stale(Exception):
    """A parameter or gradient no longer matches the plan, which must be made again."""


class Gradients(NamedTuple):
    """`updated` are the parameters that have one."""

    table: ArgumentTable
    updated: Sequence[Tensor]


class GradientReader:
    """`forms` are how the kernel needs the gradients laid out."""

    def __init__(self, params: list[Tensor], forms: list[Form]) -> None:
        self._params, self._forms = params, forms
        self._addresses = AddressReader(params, forms, grads=True)
        # An empty tensor's address is null, which would tell the kernel that it has no gradient.
        self._in_place_of_empty = params[0].new_zeros(1)
        self._gpu = params[0].get_device()
        self._words = b""
        self._resident = ResidentTable(self._words, self._gpu)
        self._updated: Sequence[Tensor] = ()

    def read(self) -> Gradients:
        """The table is sent to the GPU again only if an address has changed."""
        fitted: dict[int, Tensor] = {}
        if (found := self._addresses.read()) != self._words:
            words = np.frombuffer(found, np.uint64).copy()
            is_there = words != MISSING
            for k in np.flatnonzero(is_there & (words <= NO_MEMORY)).tolist():
                fitted[k] = self._fitted(k)
                words[k] = fitted[k].data_ptr()
            if (table := words.tobytes()) != self._words:
                params = self._params
                updated = params if is_there.all() else list(compress(params, is_there.tolist()))
                self._resident = ResidentTable(table, self._gpu)
                self._words, self._updated = table, updated
        return Gradients(ArgumentTable(self._resident, partial(self._rows, fitted)), self._updated)

    def _rows(self, fitted: dict[int, Tensor]) -> list[Any]:
        grads = (fitted.get(k, param.grad) for k, param in enumerate(self._params))
        return [NULL if grad is None else grad for grad in grads]

    def _fitted(self, position: int) -> Tensor:
        form, grad = self._forms[position], self._params[position].grad
        if grad is None or grad.layout != torch.strided or grad.shape != form.shape:
            raise Stale
        if grad.device != form.device or not states.converts_exactly(grad.dtype, form.dtype):
            raise Stale
        if not grad.numel():
            return self._in_place_of_empty
        if not own_address(grad := states.stored(grad)):
            raise Stale
        return states.in_form(grad, form)
