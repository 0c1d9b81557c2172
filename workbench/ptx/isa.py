"""The one table of what PTX instructions read, write and synchronise, and where they jump."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal as OneOf
from typing import TypeVar

from workbench.core.accesses import AccessKind
from workbench.core.devices import WARP_SIZE
from workbench.ptx.matrices import TileMove, tile_move_of
from workbench.ptx.operands import type_bits
from workbench.ptx.program import Address, Instruction, Literal, Operand, names_in

_Entry = TypeVar("_Entry")

SPACES = ("global", "shared", "local", "const", "param")
_ZERO = Literal(0)
CLUSTERS = "thread block clusters"
_TENSOR_COPIES = "bulk tensor copies (TMA)"
RELEASES = ("release", "acq_rel")
ORDERINGS = ("volatile", "relaxed", "acquire", *RELEASES, "sc")


@dataclass(frozen=True)
class MemoryUse:
    """An access of `size` bytes at `base`, in words of `word`. `space` is "" if it is generic.

    `size` is 0 if it is unknown. A `tile` has its lines `stride` elements apart, and `size` is
    then that of one line. With `lanes`, only so many of a warp's lanes give an address.
    """

    kind: AccessKind
    space: str
    base: Operand
    word: int = 0
    size: int = 0
    tile: TileMove | None = None
    stride: Operand = _ZERO
    lanes: int = WARP_SIZE

    @property
    def may_write_global(self) -> bool:
        return self.kind != "load" and self.space in ("", "global")


def _vector(instruction: Instruction, use: MemoryUse) -> MemoryUse:
    words = next((int(name[1]) for name in instruction.modifiers if name in ("v2", "v4", "v8")), 1)
    word = type_bits(instruction.form) // 8
    return MemoryUse(use.kind, use.space, use.base, word, word * words)


def bytes_read(copy: Instruction) -> Operand:
    """For a cp.async, which writes zeros after that many. A predicate says that it reads none."""
    operands = copy.operands[: -1 if "L2::cache_hint" in copy.modifiers else None]
    return operands[-1]


def _async_copy(instruction: Instruction, use: MemoryUse) -> MemoryUse:
    size = instruction.operands[2]
    if isinstance(size, Literal) and (use.kind == "store" or bytes_read(instruction) == size):
        return replace(use, word=4, size=int(size.value))
    return use


def _tile(instruction: Instruction, use: MemoryUse) -> MemoryUse:
    tile, operands = tile_move_of(instruction.form), instruction.operands
    stride = operands[2] if len(operands) > 2 else Literal(tile.length)
    return replace(use, word=tile.unit, size=tile.line_bytes, tile=tile, stride=stride)


def _matrix_rows(instruction: Instruction, use: MemoryUse) -> MemoryUse:
    count = next(int(name[1]) for name in instruction.modifiers if name in ("x1", "x2", "x4"))
    return (
        replace(use, word=4, size=16, lanes=8 * count) if "m8n8" in instruction.modifiers else use
    )


def _mbarrier(instruction: Instruction, use: MemoryUse) -> MemoryUse:
    return replace(use, word=8, size=8)


@dataclass(frozen=True)
class Effects:
    # How each [address] operand is accessed, in order, and what works out the number of bytes.
    memory: tuple[AccessKind, ...] = ()
    sizing: Callable[[Instruction, MemoryUse], MemoryUse] = lambda _, use: use
    # Whether the first operand is written, unless it is an address. All others are only read.
    has_result: bool = True
    sync: OneOf["", "barrier", "warp", "matrix", "fence"] = ""
    control: OneOf["", "branch", "indexed branch", "call", "return", "exit", "trap"] = ""
    # For each floating-point value of the result.
    flops: int = 0
    additions: int = 0
    # False if the assembler folds it into the instructions that use its result.
    is_issued: bool = True
    is_copy: bool = False
    # Whether it gives an address that is in no argument or variable.
    makes_address: bool = False
    # The hardware that it uses, as messages name it.
    feature: str = ""


# A key lists opcodes, each with any leading modifiers that matter. The longest match is used.
_ROWS = {
    "abs neg min max rem sad mul24 mad24 addc subc madc dp2a dp4a vabsdiff2 vabsdiff4": Effects(),
    "rcp sqrt rsqrt sin cos lg2 ex2 tanh copysign testp set setp selp slct cvt": Effects(),
    "and or xor not cnot lop3 shl shr shf popc clz bfind fns brev bfe bfi bmsk szext": Effects(),
    "prmt isspacep activemask createpolicy": Effects(),
    "add sub": Effects(flops=1, additions=1),
    "mul div": Effects(flops=1),
    "fma mad": Effects(flops=2, additions=1),
    "mov cvta": Effects(is_issued=False, is_copy=True),
    "alloca": Effects(makes_address=True),
    "nanosleep pmevent stackrestore griddepcontrol": Effects(has_result=False),
    "prefetch prefetchu applypriority cp.async.bulk.prefetch": Effects(has_result=False),
    "ld ldu": Effects(("load",), _vector),
    "ld.param": Effects(("load",), _vector, is_issued=False),
    "st": Effects(("store",), _vector),
    "atom red": Effects(("atomic",), _vector),
    "multimem.ld_reduce": Effects(("load",)),
    "multimem.st st.bulk": Effects(("store",)),
    "multimem.red": Effects(("atomic",)),
    "mbarrier cp.async.mbarrier": Effects(("atomic",), _mbarrier),
    "mbarrier.init": Effects(("store",), _mbarrier),
    "mbarrier.pending_count": Effects(),
    "cp.async.commit_group cp.async.wait_group cp.async.wait_all": Effects(has_result=False),
    "cp.async.ca cp.async.cg": Effects(("store", "load"), _async_copy),
    # The last address of a bulk copy, if it has three, is the mbarrier that it signals.
    "cp.async.bulk": Effects(("store", "load", "atomic")),
    "cp.reduce.async.bulk": Effects(("atomic", "load", "atomic"), feature="bulk reductions"),
    "cp.async.bulk.tensor": Effects(("store", "load", "atomic"), feature=_TENSOR_COPIES),
    "cp.reduce.async.bulk.tensor": Effects(("atomic", "load", "atomic"), feature=_TENSOR_COPIES),
    "tensormap": Effects(("store", "load"), feature=_TENSOR_COPIES),
    "wgmma setmaxnreg": Effects(feature="wgmma, the tensor cores' warpgroup instructions"),
    "barrier.cluster": Effects(has_result=False, sync="barrier", feature=CLUSTERS),
    "getctarank": Effects(feature=CLUSTERS),
    "mapa": Effects(makes_address=True, feature=CLUSTERS),
    "tex": Effects(("load",)),
    "tex.3d": Effects(("load",), feature="3-D textures"),
    "tex.a1d tex.a2d": Effects(("load",), feature="layered textures"),
    "tex.cube tex.acube": Effects(("load",), feature="cubemap textures"),
    "tex.level tex.grad": Effects(("load",), feature="mipmapped textures"),
    "tld4": Effects(("load",), feature="gathers from textures"),
    "txq": Effects(feature="queries of textures"),
    "suld": Effects(("load",), feature="surfaces"),
    "sust": Effects(("store",), feature="surfaces"),
    "sured": Effects(("atomic",), feature="surfaces"),
    "suq": Effects(feature="surfaces"),
    "wmma.load": Effects(("load",), _tile, sync="matrix"),
    "wmma.store": Effects(("store",), _tile, sync="matrix"),
    "ldmatrix": Effects(("load",), _matrix_rows, sync="matrix"),
    "stmatrix": Effects(("store",), _matrix_rows, sync="matrix"),
    "wmma.mma mma movmatrix": Effects(sync="matrix"),
    "mma.sp": Effects(sync="matrix", feature="sparse matrix products"),
    "shfl vote match redux elect": Effects(sync="warp"),
    "bar.warp": Effects(has_result=False, sync="warp"),
    "bar barrier": Effects(has_result=False, sync="barrier"),
    "bar.red bar.cta.red barrier.red barrier.cta.red": Effects(sync="barrier"),
    "fence.proxy fence.mbarrier_init": Effects(has_result=False),
    "membar fence": Effects(has_result=False, sync="fence"),
    "bra": Effects(has_result=False, control="branch"),
    "brx": Effects(has_result=False, control="indexed branch"),
    "call": Effects(has_result=False, control="call"),
    "ret": Effects(control="return"),
    "exit": Effects(control="exit"),
    "trap brkpt": Effects(control="trap"),
}
TABLE = {key: row for keys, row in _ROWS.items() for key in keys.split()}
_UNKNOWN = Effects()


def _longest_match(table: Mapping[str, _Entry], form: str) -> _Entry | None:
    key = re.sub(r"::\w+", "", form) if "::" in form else form
    while key and key not in table:
        key = key.rpartition(".")[0]
    return table.get(key)


def definition_in(table: Mapping[str, _Entry], instruction: Instruction) -> _Entry | None:
    """For a backend's table, whose keys are like this module's."""
    return _longest_match(table, instruction.form)


@cache
def _look_up(form: str) -> Effects:
    return _longest_match(TABLE, form) or _UNKNOWN


def effects(instruction: Instruction) -> Effects:
    return _look_up(instruction.form)


def memory_uses(instruction: Instruction) -> list[MemoryUse]:
    """An instruction that is not in the table is assumed to write to every address it takes."""
    row = effects(instruction)
    if not (row.memory or row is _UNKNOWN):
        return []
    bases = [found.base for found in instruction.operands if isinstance(found, Address)]
    if row is _UNKNOWN:
        return [MemoryUse("store", "", base) for base in bases]
    # State spaces are named in the order of the addresses. A trailing mbarrier's is left out.
    names = (modifier.partition("::")[0] for modifier in instruction.modifiers)
    spaces = [name for name in names if name in SPACES] or [""]
    uses = map(MemoryUse, row.memory, [*spaces, "shared"], bases)
    return [row.sizing(instruction, use) for use in uses]


def _result_count(instruction: Instruction) -> int:
    is_address = any(isinstance(first, Address) for first in instruction.operands[:1])
    return 1 if effects(instruction).has_result and not is_address else 0


def results(instruction: Instruction) -> list[str]:
    return list(names_in(instruction.operands[: _result_count(instruction)]))


def sources(instruction: Instruction) -> list[str]:
    return list(names_in(instruction.operands[_result_count(instruction) :]))


def is_fence(instruction: Instruction) -> bool:
    """Whether it orders the thread's earlier accesses, as a fence or a release does."""
    if instruction.opcode == "mbarrier":  # That is a barrier, whatever ordering it names.
        return False
    return effects(instruction).sync == "fence" or any(m in RELEASES for m in instruction.modifiers)


def uses_mbarrier(instruction: Instruction, kind: AccessKind) -> bool:
    """Whether its access of this kind is to a barrier, and so not to the kernel's data."""
    return instruction.opcode == "mbarrier" or (instruction.opcode, kind) == ("cp", "atomic")


def only_watches(instruction: Instruction) -> bool:
    """Whether a loop that repeats it leaves memory as it is, as `atomicAdd(flag, 0)` does."""
    if instruction.opcode == "mbarrier":
        return instruction.modifiers[0] in ("test_wait", "try_wait")
    if instruction.opcode == "atom":
        first, *_, last = instruction.operands[2:] * 2
        is_neutral = last == _ZERO and not {"add", "or"}.isdisjoint(instruction.modifiers)
        return is_neutral or ("cas" in instruction.modifiers and first == last)
    uses = memory_uses(instruction)
    return instruction.opcode != "call" and all(use.kind == "load" for use in uses)


def is_ordered(instruction: Instruction) -> bool:
    """Whether it is volatile, or names a memory order."""
    return any(name in ORDERINGS for name in instruction.modifiers)


def is_swap(instruction: Instruction) -> bool:
    """Whether it is an atomic that locks and retries are made of."""
    return instruction.opcode == "atom" and not {"cas", "exch"}.isdisjoint(instruction.modifiers)


def float_count(instruction: Instruction) -> int:
    """How many floating-point values the instruction's type holds."""
    last = instruction.modifiers[-1] if instruction.modifiers else ""
    if not last.startswith(("f", "bf")):
        return 0
    return 2 if last.endswith("x2") else 1
