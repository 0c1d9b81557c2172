"""Explains what goes wrong at barriers, and in operations that take several lanes of a warp."""

from workbench.core import defects
from workbench.core.explanations.scene import Explanation, Scene


def explain_synchronisation(defect: defects.Defect, scene: Scene) -> Explanation:
    if defect.kind == "warp-mask":
        return _in_warp(defect, scene)
    barrier = scene.language.block_barrier
    match defect:
        case defects.BarrierDeadlock():
            return Explanation(
                f"waits at this barrier while others of its block are waiting {_at(defect, scene)}",
                f"All threads of a block must reach the same {barrier}: move it out of the `if`.",
            )
        case defects.NumberedDeadlock():
            return _numbered(defect, scene)
        case defects.BarrierAfterExit(exited):
            return Explanation(
                f"passes this barrier without {exited} of its block's threads, which went round it",
                "CUDA allows a barrier in an `if` or a loop only if the whole block takes that "
                f"alike. Put the work inside the `if`, and keep {barrier} outside. Around a loop, "
                "let all of the block's threads go equally often.",
            )
        case defects.BadBarrierOperands(number, threads):
            return Explanation(
                f"comes to barrier {number}{f' for {threads} threads' if threads else ''}",
                "A block has barriers 0 to 15, and they count whole warps: the number of threads "
                "must be a multiple of 32, and not 0.",
            )
        case defects.UnsetBarrier():
            return Explanation(
                "uses a barrier that has not been initialised",
                "Have one thread call `init(&barrier, count)`, or mbarrier.init, and put "
                f"{barrier} between that and the first use.",
            )
        case defects.PhaseNeverEnds():
            return Explanation(
                "waits here for a barrier that never opens, as no thread is left to arrive",
                "It opens after as many arrivals as it was initialised with, and any bytes that "
                "it expects. Check those counts, that every thread arrives once in each phase, "
                "and which phase or stage is waited for.",
            )
        case defects.BlocksNotResident(card, resident):
            return Explanation(
                f"waits here for ever. The {card} holds {resident:,} of these blocks at once, all "
                f"are waiting, and so the rest of the {scene.shape.blocks:,} can never start",
                "A block gives up its place only by finishing. To make all blocks wait for each "
                f"other, end the kernel and launch another, or launch at most {resident:,} blocks "
                "and use cooperative groups' `this_grid().sync()`.",
            )
    raise NotImplementedError(f"There are no words for {defect}.")


def _at(defect: defects.Deadlock, scene: Scene) -> str:
    return f"at {scene.line(defect.others_at)}" if defect.others_at else "elsewhere"


def _numbered(defect: defects.NumberedDeadlock, scene: Scene) -> Explanation:
    whom = f"{defect.expected} threads" if defect.expected else "its whole block"
    deed = f"waits at barrier {defect.number} for {whom}"
    if defect.expected:
        deed += f", but only {defect.arrived} come"
    if defect.others_number is not None:
        deed += f", while others wait at barrier {defect.others_number}, {_at(defect, scene)}"
    if defect.expected:
        advice = "Give it the number of threads that sync or arrive at this same barrier number."
    else:
        advice = (
            "Threads meet only at the same barrier number. For a barrier that waits for part of "
            "the block, give the number of threads too, as in `bar.sync 1, 64`."
        )
    return Explanation(deed, advice)


def _in_warp(defect: defects.Defect, scene: Scene) -> Explanation:
    match defect:
        case defects.WarpDeadlock():
            return Explanation(
                f"waits for lanes that its mask names, but they are waiting {_at(defect, scene)}",
                "Every lane in the mask must reach this same call.",
            )
        case defects.LaneOutsideMask(lane, mask):
            return Explanation(
                f"is lane {lane} of its warp, but calls this with the mask {mask:#010x}, "
                "which leaves that lane out",
                "The mask must name every lane that makes the call: 0xffffffff names all 32.",
            )
        case defects.UnequalMasks(mask):
            return Explanation(
                f"calls this with the mask {mask:#010x}, which names lanes that pass another mask",
                "Lanes that work together must all pass the same mask, and it must name just them.",
            )
        case defects.InactiveSourceLane(lane):
            return Explanation(
                f"shuffles from lane {lane}, which is not taking part, so the value is undefined",
                "Let the whole warp reach the shuffle: give idle lanes a neutral value, such as "
                "0 for a sum, instead of keeping them out with `if` or `return`.",
            )
        case defects.BadShuffleWidth(width):
            return Explanation(
                f"shuffles with a width of {width}, so the result is undefined",
                "The width, which is the last argument, must be 1, 2, 4, 8, 16 or 32.",
            )
        case defects.ActiveMaskAsFull():
            return Explanation(
                "shuffles from fixed lanes with __activemask() as its mask",
                "That names only the lanes that happen to be running together, and after a branch "
                "they need not have rejoined. Name the lanes that must take part: 0xffffffff for "
                "all, or the result of a __ballot_sync made before the branch.",
            )
        case defects.PartialWarp(lanes):
            return Explanation(
                f"comes to this matrix operation with only {lanes} of its warp's 32 lanes",
                "A whole warp holds each tile, so all 32 lanes must make the same call. Test the "
                "warp's index and not the thread's, and give the block a multiple of 32 threads.",
            )
        case defects.TileOfEachLane():
            return Explanation(
                "passes another address or leading dimension for this tile than its warp's lane 0",
                "The whole warp moves one tile. Work its address out from the warp's index, such "
                "as threadIdx.x / 32, and not from the thread's.",
            )
    raise NotImplementedError(f"There are no words for {defect}.")
