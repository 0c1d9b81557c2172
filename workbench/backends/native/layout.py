"""The structures that generated code and Python both read."""

import ctypes
from ctypes import c_uint32, c_uint64
from enum import IntEnum
from typing import Any

from workbench.backends.interpreter.instructions.barriers import BARRIERS
from workbench.backends.interpreter.memory import WIDEST_ACCESS
from workbench.core.devices import MAX_THREADS_PER_BLOCK, WARP_SIZE
from workbench.ptx.isa import SPACES

MOST_WARPS = MAX_THREADS_PER_BLOCK // WARP_SIZE
SPACE_BITS = {space: 1 << position for position, space in enumerate(SPACES)}
# Local memory is interleaved as on a GPU: a word of each lane, and then the next word of each.
LOCAL_WORD = 4
LOCAL_ROW = LOCAL_WORD * WARP_SIZE
# A warp is at most four rows of a block, so that a row is still worth a vector.
SHORTEST_ROW = 8
_FRAGMENT_BYTES = 8 * 8 * WARP_SIZE
# The bytes of one coordinate or one channel, for each lane of a warp.
TEXTURE_PLANE = 4 * WARP_SIZE
LAST_SEED = (1 << 32) - 1


def _fields(ctype: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, ctype) for name in names.split()]


class RegionEntry(ctypes.Structure):
    """`host` is where the bytes are; for local memory, their offset in a warp's area.

    It `is_contended` if other cores may be updating it. The heap has the address of its `ledger`.
    """

    _fields_ = _fields(c_uint64, "window start size host space is_contended is_read_only ledger")


class TextureEntry(ctypes.Structure):
    """`fetches` has a bit for each of FETCHES that is allowed. `code` samples the texture."""

    _fields_ = [
        *_fields(c_uint64, "handle fetches code texels width rows pitch coordinate_bits"),
        ("border", ctypes.c_uint8 * WIDEST_ACCESS),
    ]


class FaultCount(ctypes.Structure):
    """How many `threads` failed, the lowest-numbered of them, and its address or operands."""

    _fields_ = _fields(c_uint64, "threads thread value detail")


class SiteState(ctypes.Structure):
    """One instruction that can fail."""

    _fields_ = [
        # The fast path takes an address that is less than `limit` past `start`, and adds `delta`.
        *_fields(c_uint64, "start limit delta region ledger"),
        # The limit for one lane's access, and the same again or 0 if the region is local.
        *_fields(c_uint64, "extent room"),
        # The bytes that one lane moves, those that the fast path covers, and the allowed spaces.
        *_fields(c_uint64, "size span spaces is_local writes"),
        # How the lanes' addresses follow from `WorkerState.bases`, as in `LaneShape`.
        *_fields(c_uint64, "count row scale seed_stride displacement address_mask"),
        ("steps", c_uint64 * SHORTEST_ROW),
        # Where a lane's words go in `WorkerState.values`. Lanes that agree in `lane_bits` share.
        *_fields(c_uint64, "lane_bits lane_step word_step"),
        # A matrix instruction is `misused` by part of a warp, and an mbarrier if it is not set up.
        *_fields(FaultCount, "failed misaligned misused"),
    ]


class Wait(IntEnum):
    """Why a strand has returned to the scheduler."""

    ENDED = 0
    READY = 1
    BARRIER = 2
    WARP = 3
    # At a barrier for part of the block: to sync, only to arrive, and counted in.
    SYNCING = 4
    ARRIVING = 5
    HELD = 6


class StrandState(ctypes.Structure):
    """Lanes of one warp that run together. Its saved registers follow this header.

    Of its `lanes`, those in `mask` are waiting at `node`, and the rest are further on. Strands
    with equal `key` can meet. A warp operation waits for `members`, and then finds the operands of
    the lanes that are `present` in `offers`. A barrier has its `number`, and may have a count of
    threads that are `expected`. With `stays_whole`, the lanes further on are not split off.
    """

    _fields_ = [
        *_fields(c_uint32, "node wait warp lanes mask key members present offer_bytes"),
        *_fields(c_uint32, "number expected stays_whole"),
        ("offers", c_uint64 * WARP_SIZE),
    ]


class Outcome(IntEnum):
    """Why a worker's turn has ended."""

    FINISHED = 0
    WAITING = 1
    STOPPED = 2
    DEADLOCKED = 3


class Request(IntEnum):
    """Why the code has called Python."""

    REFUEL = 0
    PRINT = 1
    MALLOC = 2
    FREE = 3


class WorkerState(ctypes.Structure):
    """All that one resident block needs. The kernel's symbols, arguments and sites follow it."""

    _fields_ = [
        # Operands for the helpers, first so that they are aligned.
        *_fields(c_uint64 * WARP_SIZE, "bases addresses pointers"),
        *_fields(ctypes.c_uint8 * (WIDEST_ACCESS * WARP_SIZE), "values transposed"),
        # A matrix instruction's fragments, register by register.
        *_fields(ctypes.c_uint8 * _FRAGMENT_BYTES, "fragment_a fragment_b fragment_c"),
        # The counter of blocks, in a cache line of its own.
        ("blocks_taken", c_uint64),
        ("padding", c_uint64 * 7),
        ("seeds", c_uint32 * (WARP_SIZE // SHORTEST_ROW)),
        *_fields(c_uint32, "local_lanes global_lanes contended_lanes request request_lanes"),
        *_fields(c_uint64, "request_site fault_detail"),
        # The launch. `next_block` is the address of the first worker's `blocks_taken`.
        *_fields(c_uint64, "code callback python_thread next_block blocks chunk"),
        *_fields(c_uint32 * 3, "ntid nctaid ctaid"),
        *_fields(c_uint32, "threads warps dynamic_smem_size nsmid nwarpid envreg1 envreg2"),
        # The addresses and sizes of other memory. `tids` holds every thread's threadIdx.
        *_fields(c_uint64, "regions region_count tids strands strand_bytes"),
        *_fields(c_uint64, "textures texture_count"),
        *_fields(c_uint64, "shared shared_bytes locals local_bytes poisoned_local_bytes"),
        # The block and the warp that are running. `fuel` counts instructions down.
        *_fields(c_uint64, "block chunk_end blocks_done fuel clock warp_locals first_silent_block"),
        # The fuel that slow instructions have taken beyond their own one.
        ("surcharges", c_uint64),
        # All the fuel that Python has given, and the instructions of block 0 if it ran here.
        *_fields(c_uint64, "fuel_given first_block"),
        *_fields(
            c_uint32, "strand_count warpid is_stopping has_faults idle_rounds patience outcome"
        ),
        *_fields(c_uint32, "strand_lanes is_released votes barrier_votes barrier_threads"),
        ("alive", c_uint32 * MOST_WARPS),
        # How many threads have come to each barrier for part of the block.
        ("arrived", c_uint32 * BARRIERS),
        # The first barrier that was passed without some threads, which had finished.
        *_fields(c_uint64, "short_node short_thread short_by"),
    ]
