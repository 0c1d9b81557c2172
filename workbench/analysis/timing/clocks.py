"""Finds the kernels whose time may be set by a clock, which the model does not follow."""

from workbench.ptx.code import DeviceCode

# PTX's ways to tell or pass the time, and what a source says to get each.
_TIME_WORDS = {
    "%clock": "clock",
    "%clock64": "clock",
    "%globaltimer": "globaltimer",
    "nanosleep": "nanosleep",
}


def uses_time(code: DeviceCode, symbol: str) -> bool:
    """Whether a kernel reads a clock or sleeps.

    The source must say so too, since the barriers and scans of CUDA's headers sleep as they poll.
    """
    functions, _ = code.reachable_from(symbol)
    used = {one.opcode for function in functions for one in function.instructions}
    used.update(name for function in functions for name in function.operand_names)
    words = [word for name, word in _TIME_WORDS.items() if name in used]
    return any(word in source.text for word in words for source in code.sources.values())
