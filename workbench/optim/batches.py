"""The parameters that one launch updates: those of one group, device and dtype."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.graph import increment_version

from workbench.backends.gpu.tables import ResidentTable, keep_for_graph
from workbench.core.datatypes import Pointer, Struct
from workbench.ops.operands import Form
from workbench.ops.sources import THREADS, compiled
from workbench.optim import states
from workbench.optim.addresses import AddressReader
from workbench.optim.gradients import GradientReader, Gradients, Stale
from workbench.optim.rules import UpdateRule, chunk_length
from workbench.optim.states import State
from workbench.runtime import planned
from workbench.runtime.planned import NULL, ArgumentTable, PlannedLaunch, memory_of


class ParameterBatch:
    """Keeps no reference to a gradient or a state tensor, so replacing one frees it."""

    def __init__(self, rule: UpdateRule, params: list[Tensor], own_states: list[State]) -> None:
        self._rule, self._params, self._states = rule, params, own_states
        self._device, dtype = params[0].device, params[0].dtype
        self._working = torch.float64 if dtype is torch.float64 else torch.float32
        self._entry = compiled(rule.source(dtype))[rule.kernel]
        forms = [states.dense_form(param) for param in params]
        self._gradients = GradientReader(params, forms)
        # A parameter with gaps in it is updated in a copy that has none.
        self._stand_ins = {
            k: form.new_tensor()
            for k, (param, form) in enumerate(zip(params, forms, strict=True))
            if not states.has_form(param, form)
        }
        self._chunks = _chunks(params)
        self._launch = PlannedLaunch(self._entry, len(self._chunks), (THREADS, 1), self._device, {})
        self._readers = [self._chunks.new_zeros(len(params))] if rule.counts_steps else []
        self._new = {k for k, state in enumerate(own_states) if states.lacks_state(state, rule)}
        for state, form in zip(own_states, forms, strict=True):
            states.settle(state, form, rule)
        own_forms = [
            form._replace(strides=p.stride()) for p, form in zip(params, forms, strict=True)
        ]
        self._param_reader = AddressReader(params, own_forms)
        self._addresses = self._param_reader.read()
        counts = [Form(torch.float32, (), (), self._device, 0)] * len(params)
        self._state_readers = [
            AddressReader(own_states, forms if key in rule.buffers else counts, key=key)
            for key in rule.keys
        ]
        self._state_addresses = [reader.read() for reader in self._state_readers]
        self._table = self._tensor_table()

    def _rows(self) -> list[dict[str, Any]]:
        """The kernel's `Tensor` for each parameter, in the order of its fields."""
        table = self._entry.signature.parameters[1].type
        assert isinstance(table, Pointer) and isinstance(table.target, Struct)
        rows = []
        for k, (param, state) in enumerate(zip(self._params, self._states, strict=True)):
            known = {key: state[key] for key in self._rule.keys}
            known |= {"param": self._stand_ins.get(k, param), "size": param.numel()}
            known["is_new"] = k in self._new
            rows.append({field.name: known.get(field.name, NULL) for field in table.target.fields})
        return rows

    def _tensor_table(self) -> ResidentTable:
        """Every field takes 8 bytes."""
        fields = (value for row in self._rows() for value in row.values())
        words = (value if isinstance(value, int) else value.data_ptr() for value in fields)
        return ResidentTable(array("Q", words).tobytes(), self._params[0].get_device())

    def state_is_in_place(self) -> bool:
        return [reader.read() for reader in self._state_readers] == self._state_addresses

    def gradients(self) -> Gradients:
        """Raises Stale if a parameter has moved, or is laid out otherwise than it was."""
        if self._param_reader.read() != self._addresses:
            raise Stale
        return self._gradients.read()

    def run(
        self, gradients: Gradients, on_device: Sequence[Tensor | None], numbers: Sequence[float]
    ) -> None:
        """`on_device` holds the learning rate, the gradients' scale and the overflow flag."""
        if not gradients.updated:
            return
        if planned.is_being_captured(self._device):
            keep_for_graph(self._chunks, *self._readers, *self._stand_ins.values())
        for k, stand_in in self._stand_ins.items():
            stand_in.copy_(self._params[k])
        self._launch(
            self._chunks,
            ArgumentTable(self._table, self._rows),
            gradients.table,
            *[NULL if x is None else x.to(self._device, self._working) for x in on_device],
            *self._readers,
            *numbers,
        )
        for k, stand_in in self._stand_ins.items():
            if self._params[k].grad is not None:
                self._params[k].copy_(stand_in)
        increment_version(gradients.updated)
        if self._new:
            self._new = set()
            self._table = self._tensor_table()
            if self._device.type == "cuda":
                self._table.address()  # Uploads it now, outside any capture of the next step.


def sorted_into_batches(params: Sequence[Tensor]) -> list[list[Tensor]]:
    """By device and dtype. Parameters that may overlap are separated, or blocks would race."""
    spans = sorted((param.data_ptr(), memory_of(param).nbytes, k) for k, param in enumerate(params))
    ends: dict[torch.device, list[int]] = defaultdict(list)
    turns = [0] * len(params)
    for start, length, k in spans:
        if length:
            own = ends[params[k].device]
            turns[k] = next((turn for turn, end in enumerate(own) if end <= start), len(own))
            own[turns[k] : turns[k] + 1] = [start + length]
    batches = defaultdict(list)
    for param, turn in zip(params, turns, strict=True):
        batches[param.device, param.dtype, turn].append(param)
    return list(batches.values())


def _chunks(params: Sequence[Tensor]) -> Tensor:
    """The kernel's `Chunk` for each block. An empty tensor gets one too, to count its steps."""
    sizes = np.array([param.numel() for param in params])
    counts = np.maximum(1, -(-sizes // chunk_length(params[0].dtype)))
    owners = np.repeat(np.arange(len(sizes)), counts)
    numbers = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    chunks = np.stack([owners, numbers], axis=1).astype(np.int32)
    return torch.from_numpy(chunks).to(params[0].device)
