"""Plans a reduction: its kernel, which threads fold which elements, and in what order."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import torch

from workbench.core.datatypes import Pointer
from workbench.ops import grids, layouts
from workbench.ops.allocation import Scratch, allocator, reusable_stream
from workbench.ops.operands import Form
from workbench.ops.shortcut import Shortcut, shortcut_for
from workbench.ops.sources import THREADS, compiled, pack_length, render, stored_type
from workbench.ops.traits import Trait
from workbench.runtime.entry import Entry
from workbench.runtime.fastpath import Prepacked
from workbench.runtime.planned import NULL, PlannedLaunch, element_dtype, resident_blocks
from workbench.runtime.shapes import blocks

# It is part of order="fixed", so changing it changes the bits of that order's results.
UNROLL = 4
# A shorter row that starts inside a pack gains too little from wide loads.
_LONG_ROW = 128
_LIMITS = {"int": ("INT32_MIN", "INT32_MAX"), "int64_t": ("INT64_MIN", "INT64_MAX")}


class _Launches(NamedTuple):
    """Blocks that share a result meet in `scratch`, or else in a second launch and its input."""

    fold: PlannedLaunch
    scratch: Scratch | None = None
    merge: tuple[PlannedLaunch, Callable[[], torch.Tensor]] | None = None


class FoldPlan:
    """`width` threads of a block share each result. `dims` are sorted and not negative."""

    def __init__(
        self,
        trait: Trait,
        form: Form,
        dims: tuple[int, ...],
        keepdim: bool,
        is_fixed: bool,
        width: int | None,
        correction: float | None,
    ) -> None:
        self._form, self._outputs, shape = form, trait.outputs, form.shape
        self._is_fixed, self._width = is_fixed, width
        self._kept_dims = [dim for dim in range(len(shape)) if dim not in dims]
        if not is_fixed:
            self._kept_dims.sort(key=lambda dim: -(form.strides[dim] or math.inf))
        if not is_fixed and not trait.uses_index:
            dims = tuple(dim for dim in layouts.memory_order(form.strides) if dim in dims)
        self._kept = layouts.walk(shape, [form.strides], self._kept_dims)
        self._folded = layouts.walk(shape, [form.strides], dims)
        self._by_columns = self._results_lie_along_memory(dims)
        self._choose_loads()
        accumulator, dtype = trait.types(form.dtype)
        sizes = [1 if dim in dims else size for dim, size in enumerate(shape)]
        self._out = layouts.walk(sizes, [layouts.dense_strides(sizes)], self._kept_dims)
        shown = tuple(size for dim, size in enumerate(sizes) if keepdim or dim not in dims)
        self._result = Form(dtype, shown, layouts.dense_strides(shown), form.device, 0)
        self._new_result = allocator(shown, self._result.strides, dtype, form.device)
        self._prepacked: dict[int, Prepacked] = {}
        outputs = [f"out{k}" for k in range(trait.outputs)] if trait.outputs > 1 else ["out"]
        reach = self._kept.reach + self._folded.reach
        self.source = render(
            "reduce.cu",
            element=stored_type(form.dtype),
            accumulator=accumulator,
            limits=_LIMITS.get(accumulator, ("-INFINITY", "INFINITY")),
            result=stored_type(dtype),
            index=layouts.index_type(math.prod(shape), self._kept.count, reach),
            kept_dims=len(self._kept.sizes),
            folded_dims=len(self._folded.sizes),
            out_dims=len(self._out.sizes),
            is_fixed=is_fixed,
            has_heads=self._has_heads,
            pack=self._pack,
            unroll=self._unroll,
            is_wide=self._is_wide,
            correction=correction,
            trait=trait.code,
            by_columns=self._by_columns,
            outputs=outputs,
            output_parameters=", ".join(f"Result* {name}" for name in outputs),
        )

    def _results_lie_along_memory(self, dims: tuple[int, ...]) -> bool:
        kept, folded = self._kept, self._folded
        if self._is_fixed:  # The order must not depend on strides, so assume contiguous.
            shape, strides = self._form.shape, [layouts.dense_strides(self._form.shape)]
            kept = layouts.walk(shape, strides, self._kept_dims)
            folded = layouts.walk(shape, strides, dims)
        is_finer = folded.count == 1 or 0 < kept.strides[0][-1] < folded.strides[0][-1]
        return kept.count > 1 and is_finer

    def _choose_loads(self) -> None:
        form, is_fixed = self._form, self._is_fixed
        pack = pack_length(form.dtype)
        along, across = self._folded, self._kept
        if self._by_columns:
            along, across = across, along
        strides = (*(across.strides[0] if across.count > 1 else ()), *along.strides[0])
        # Only the rows kernel can stop inside a pack, and then only at the end of a result.
        may_end_early = len(along.sizes) == 1 and not self._by_columns

        def is_aligned(pack: int) -> bool:
            fits = may_end_early or along.sizes[-1] % pack == 0
            itemsize = form.dtype.itemsize
            return fits and layouts.allows_packs(strides, pack, form.misalignment, itemsize)

        # Single elements can lead up to a row's first aligned pack, but that changes the order.
        may_start_late = may_end_early and strides[-1] == 1 and not is_fixed
        self._has_heads = may_start_late and not is_aligned(pack) and along.count >= _LONG_ROW
        # Along a row the pack is part of the order, so a fixed order keeps it even if it is slower.
        if not self._has_heads and not (is_fixed and not self._by_columns):
            while pack > 1 and not is_aligned(pack):
                pack //= 2
        self._pack, self._is_wide = pack, self._has_heads or pack == 1 or is_aligned(pack)
        is_full = pack == pack_length(form.dtype)
        self._unroll = UNROLL if is_full or is_fixed else 2 * UNROLL

    def _share_out(self, entry: Entry) -> tuple[int, int]:
        """Returns how many threads of a block, and how many blocks, share each result."""
        form = self._form
        # Whether packs can be loaded is a matter of alignment, which a fixed order ignores.
        pack = pack_length(form.dtype) if self._is_fixed else self._pack
        sizes = self._kept.count, self._folded.count
        work = grids.FoldExtent(*sizes, self._by_columns, pack, self._unroll, form.dtype.itemsize)
        if self._is_fixed:
            return grids.fixed_grid(work, self._width)
        wanted = resident_blocks(entry, THREADS, form.device, grids.BLOCKS_PER_SM)
        return grids.fastest_grid(work, self._width, wanted)

    @cached_property
    def _launches(self) -> _Launches:
        # Compilers are free to fuse a multiply and an add for one GPU and not for another.
        entries = compiled(self.source, ("--fmad=false",) if self._is_fixed else ())
        entry = entries["reduce_columns" if self._by_columns else "reduce_rows"]
        results, device = self._kept.count, self._form.device
        width, splits = self._share_out(entry)
        constants = {"layout": self._layout(splits)}
        others = THREADS // width
        block = (others, width) if self._by_columns else (width, others)
        groups = blocks(results, others * self._pack if self._by_columns else others)
        if splits == 1:
            unused = {"partial": NULL} if self._is_fixed else {"partial": NULL, "tickets": NULL}
            return _Launches(PlannedLaunch(entry, groups, block, device, unused | constants))
        fold = PlannedLaunch(entry, groups * splits, block, device, constants)
        states = next(p.type for p in entry.signature.parameters if p.name == "partial")
        assert isinstance(states, Pointer)
        dtype = element_dtype(states)
        size = results * splits * states.target.size // dtype.itemsize
        if not self._is_fixed:
            return _Launches(fold, scratch=Scratch(device, dtype, size, groups))
        width = min(THREADS, grids.power_of_two_within(splits // UNROLL))
        block, entry = (width, THREADS // width), entries["merge_splits"]
        merge = PlannedLaunch(entry, blocks(results, block[1]), block, device, constants)
        return _Launches(fold, merge=(merge, allocator((size,), (1,), dtype, device)))

    def _layout(self, splits: int) -> dict[str, Any]:
        layout: dict[str, Any] = {
            "results": self._kept.count,
            "length": self._folded.count,
            "splits": splits,
            "misalignment": self._form.misalignment // self._form.dtype.itemsize,
        }
        for name, walk in (("kept", self._kept), ("folded", self._folded), ("out", self._out)):
            layout[f"{name}_sizes"] = {"of": walk.sizes}
            layout[f"{name}_strides"] = {"of": walk.strides[0]}
        return layout

    def shortcut(self) -> Shortcut:
        """For an input on a GPU. It declines until `run` has run on the current stream."""
        return shortcut_for(self._prepacked, self._result, self._outputs)

    def run(self, x: torch.Tensor) -> Any:
        results = [self._new_result() for _ in range(self._outputs)]
        if self._kept.count:
            fold, scratch, merge = self._launches
            if merge:
                launch, new_states = merge
                fold(x, *results, states := new_states())
                launch(states, *results)
            else:
                memory = scratch.get() if scratch else ()
                fold(x, *results, *memory)
                self._prepack(fold, memory)
        return tuple(results) if self._outputs > 1 else results[0]

    def _prepack(self, fold: PlannedLaunch, memory: tuple[torch.Tensor, ...]) -> None:
        stream = reusable_stream(self._form.device)
        if stream is None or stream in self._prepacked:
            return
        if packed := fold.prepacked(stream, *memory):
            self._prepacked[stream] = packed
