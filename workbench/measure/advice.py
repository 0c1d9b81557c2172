"""Words what limits a kernel, and what to try."""

from collections.abc import Callable

from workbench.analysis.timing.blame import Blame
from workbench.analysis.timing.estimates import Limiter, Waste
from workbench.core.devices import WARP_SIZE
from workbench.core.sources import Location, place
from workbench.core.wording import count, listing, rounded
from workbench.measure.double_constants import accidental_doubles

_LOW_OCCUPANCY, _NEARLY_ALL = 0.6, 0.8

_FEW = 0.1
_OF_IDLE_BLOCKS = (Limiter.BLOCKS, Limiter.LATENCY, Limiter.INSTRUCTIONS)
# A little more than one line for each row, since rows may straddle lines.
_STRADDLING = 1.35

_GENERAL = {
    Limiter.MEMORY: "To move fewer bytes, fuse the kernel with the one before or after it, or use "
    "a smaller type.",
    Limiter.L2: "Blocks fetch the same data over and over. Have each block compute a larger tile, "
    "so that it uses each value more times for one fetch.",
    Limiter.L1: "The threads load values one at a time, and many load the same ones. Give each "
    "thread several results, so that it uses a loaded value again from a register.",
    Limiter.SHARED: "Shared memory serves about one warp's request in a cycle, and shuffles go "
    "the same way. Do more in registers between requests: give each thread several elements.",
    Limiter.INSTRUCTIONS: "To run fewer instructions, move what does not change out of "
    "loops, or give each thread several elements, so that they share the work on indices.",
    Limiter.FLOAT: "The float units are well used. Do less arithmetic, or use tensor cores if "
    "this is a matrix product.",
    Limiter.INTEGER: "Integer work is mostly indices and tests. Move what does not change out of "
    "loops, or give each thread several elements, so that they share it.",
    Limiter.SPECIAL: "Exponentials, logarithms, roots, sines and divisions all queue for one small "
    "unit. Reuse their results, and multiply by a reciprocal where you divide by one number often.",
    Limiter.CONVERSIONS: "Converting between types is slow. Convert once, outside the loop, and "
    "keep to one type.",
    Limiter.TENSOR: "The tensor cores are the busiest part, which is the best that a matrix "
    "product can do. Only a smaller type would be faster.",
    Limiter.ATOMICS: "Atomics on global memory are slower than stores. Combine values within a "
    "warp or a block first, so that there are fewer.",
    Limiter.LATENCY: "Each instruction waits for the result of the one before. Give a thread "
    "several independent pieces of work, so that one goes on while another waits.",
}

_WASTES = {
    Waste.SCATTERED: "Neighbouring threads use places that are far apart, which takes {excess} "
    "times the work of a coalesced access. If you can, have a warp's 32 threads use consecutive "
    "elements: let threadIdx.x choose the last index, or go through a tile in shared memory.",
    Waste.TILE_LOADS: "Each warp moves its own tiles to or from global memory, a few bytes of each "
    "row. Load a block's tiles into shared memory, and give each warp several accumulators.",
    Waste.REFETCHED: "The array is fetched from memory {excess} times over, since the cache loses "
    "it between uses. Keep what is used again in shared memory or in registers.",
    Waste.BANK_CONFLICTS: "Bank conflicts make a request take {excess} times as many passes as it "
    "needs. Let neighbouring threads use neighbouring words, or pad each row of the array.",
    Waste.CONTENTION: "Atomics on one place take turns, so make fewer. Combine values within a "
    "warp or a block first, and give each block more elements.",
    Waste.LOCAL_MEMORY: "An array of the thread's own is in local memory, which is far slower than "
    "registers. It can be in registers only if it is small and every index is known when "
    "compiling, as in an unrolled loop.",
    Waste.SPILLS: "The kernel needs more registers than it may have, so the rest are spilled to "
    "memory. Keep fewer values in each thread, or loosen __launch_bounds__ or -maxrregcount.",
    Waste.CONSTANT_INDEX: "Constant memory serves one address at a time, and a warp asks for "
    "{excess}. Put a table that threads index differently in shared or global memory.",
    Waste.DIVISION: "A division or a remainder takes about {excess} instructions. Work it out "
    "once, outside the loop. Failing that, make an integer divisor a constant, or multiply a float "
    "by the divisor's reciprocal.",
    Waste.IDLE_LANES: "Only about {lanes} of a warp's 32 threads are active there, and the "
    "instruction takes as long as for all. Arrange the work so that neighbouring threads take "
    "the same branch, and loop equally often.",
    Waste.ONE_THREAD: "One thread does this while the rest of its block waits. Share the work "
    "among the threads, as a tree or shuffles do for a sum.",
    Waste.LOAD: "Warps wait hundreds of cycles for each load. Have each thread load several values "
    "before it uses any, so that the waits overlap.",
    Waste.BARRIER: "Warps spend their time waiting at barriers. Do more between them: give each "
    "thread several elements, or finish the last steps within a warp, by shuffles.",
}


def where(blame: Blame) -> str:
    """Such as "line 7", or "" if no line of the learner's is to blame."""
    return place_of(blame, blame.location) if blame.location else ""


def place_of(blame: Blame, at: Location) -> str:
    return place(blame.estimate.sources[at.path].name, at.line)


def source_line(blame: Blame, at: Location) -> str:
    return blame.estimate.sources[at.path].line(at.line)


def advice(blame: Blame, launches: int) -> str:
    limiter, limits = blame.limiter, blame.estimate.limits
    # Where nearly every instruction is arithmetic, there is no overhead to cut.
    if (
        limiter is Limiter.INSTRUCTIONS
        and limits.get(Limiter.FLOAT, 0) > _NEARLY_ALL * limits[limiter]
    ):
        limiter = Limiter.FLOAT
    return specific_advice(blame, launches) or _GENERAL[limiter]


def specific_advice(blame: Blame, launches: int) -> str:
    """Empty unless a cause is known."""
    if blame.limiter is Limiter.LAUNCH:
        return _about_launches(launches)
    if blame.estimate.shape is None:
        subject = f"The largest part of that is {blame.estimate.name}."
        if blame.limiter is not Limiter.MEMORY:
            return f"{subject} Only less work, or a smaller type, will make it faster."
        return f"{subject} To move fewer bytes, do several operators in one kernel."
    is_widened = blame.limiter is Limiter.CONVERSIONS and accidental_doubles(blame)
    if blame.limiter is Limiter.DOUBLE or is_widened:
        return _about_doubles(blame)
    causes: list[Callable[[Blame], str]] = [
        _about_rewriting,
        _about_the_grid,
        _about_waste,
        _about_occupancy,
    ]
    if blame.limiter is Limiter.LATENCY:
        causes = [_about_rewriting, _about_the_grid, _about_occupancy, _about_waste]
    return next(filter(None, (cause(blame) for cause in causes)), "")


def _about_launches(launches: int) -> str:
    if launches > 1:
        return (
            f"Each of the {launches:,} launches has a fixed cost, which is more than its work. "
            "Do the work in fewer kernels."
        )
    return "This is so little work that most of the time goes on the launch. Try a larger input."


def _about_rewriting(blame: Blame) -> str:
    """Its loads, its stores and its waits each look like another fault."""
    stores = (one.location for one in blame.estimate.charges if one.waste is Waste.REWRITTEN)
    if blame.location not in stores:
        return ""
    return (
        "Each thread writes to the same place in global memory again and again. Keep the value in "
        "a variable of its own, which is a register, and store it once at the end."
    )


def _about_the_grid(blame: Blame) -> str:
    estimate, limiter = blame.estimate, blame.limiter
    shape, sms = estimate.shape, estimate.card.multiprocessors
    assert shape is not None
    if limiter in (Limiter.MEMORY, Limiter.ATOMICS):
        return ""
    if estimate.busy_blocks < _FEW * shape.blocks and (
        estimate.busy_blocks < sms or limiter in _OF_IDLE_BLOCKS
    ):
        busy = max(1, round(estimate.busy_blocks))
        remedy = "Share the work evenly." if busy < sms else "Launch only as many as it needs."
        return f"Most of the work is in about {busy:,} of the {shape.blocks:,} blocks. {remedy}"
    if 2 * shape.blocks <= sms:
        return (
            f"The grid has {count(shape.blocks, 'block')} and the card has {sms} SMs, so most of "
            "them are idle. Share the work among more blocks: several for each SM."
        )
    if shape.threads_per_block < WARP_SIZE:
        return (
            f"A block of {count(shape.threads_per_block, 'thread')} takes a whole warp of "
            f"{WARP_SIZE}, and an SM holds only {estimate.card.blocks_per_sm} blocks. Use blocks "
            "of 128 or 256."
        )
    if limiter is Limiter.BLOCKS or (limiter is Limiter.LATENCY and not blame.location):
        return (
            f"Each of the {shape.blocks:,} blocks does so little that starting them takes the "
            "time. Use larger blocks, or give each thread several elements."
        )
    return ""


def _about_occupancy(blame: Blame) -> str:
    estimate, occupancy = blame.estimate, blame.estimate.occupancy
    if blame.limiter is not Limiter.LATENCY or not (occupancy and estimate.shape):
        return ""
    opening = "An SM hides one warp's wait by running another, and has too few to choose from."
    room = occupancy.blocks_per_sm * estimate.card.multiprocessors
    if estimate.shape.blocks < _LOW_OCCUPANCY * room:
        return (
            f"{opening} The grid has {estimate.shape.blocks:,} blocks, and the card has room for "
            f"{room:,}. Share the work among more threads."
        )
    if occupancy.fraction >= _LOW_OCCUPANCY:
        return ""
    remedy = {
        "registers": "Keep fewer values in each thread.",
        "shared memory": "Use less shared memory in each block.",
    }.get(occupancy.limited_by, "Use blocks of 128 or 256.")
    return (
        f"{opening} Its occupancy is {occupancy.fraction:.0%}, limited by "
        f"{occupancy.limited_by}. {remedy}"
    )


def _about_waste(blame: Blame) -> str:
    if blame.waste not in _WASTES:
        return ""
    assert blame.estimate.shape is not None
    width, height, _ = blame.estimate.shape.block
    rows = min(height, WARP_SIZE / width)
    if blame.waste is Waste.SCATTERED and rows > 1 and blame.excess <= _STRADDLING * rows:
        return (
            f"The block is {count(width, 'thread')} wide, so a warp spans {rows:.0f} rows, and "
            "each row is a request of its own. Make the block 32 wide."
        )
    excess = rounded(min(blame.excess, 1e6)).removesuffix(".0")
    return _WASTES[blame.waste].format(excess=excess, lanes=f"{WARP_SIZE / blame.excess:.0f}")


def _about_doubles(blame: Blame) -> str:
    rates = blame.estimate.card.rates
    times = f"{rates.float_lanes / rates.double_lanes:.0f} times"
    times = "twice" if times == "2 times" else times
    ratio = f"On this card, arithmetic on doubles takes {times} as long as on floats."
    if not (constants := accidental_doubles(blame)):
        return (
            f"{ratio} Use float where it is precise enough: for variables, for constants (with an "
            "f) and for functions (sqrtf, expf, powf)."
        )
    names = [text for text in constants if text.isidentifier()]
    numbers = [text for text in constants if not text.isidentifier()]
    causes = [
        f"{listing(texts)} {one if len(texts) == 1 else several}"
        for texts, one, several in (
            (numbers, "has no f", "have no f"),
            (names, "is a double", "are doubles"),
        )
        if texts
    ]
    fixed = listing([*(f"{text}f" for text in numbers), *(f"(float){text}" for text in names)])
    subject = where(blame)
    return (
        f"{subject[0].upper()}{subject[1:]} is in double, because {', and '.join(causes)}. {ratio} "
        f"Converting to and from them is slow too. Write {fixed}."
    )
