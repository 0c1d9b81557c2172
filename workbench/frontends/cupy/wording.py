"""Hints for CuPy's and NVRTC's errors, and the spellings for findings, in Python's terms."""

import re

from workbench.core.dialects import Language
from workbench.frontends.cupy.outlines import python_outline_at
from workbench.frontends.cupy.syntax import marked_lines

_FIRST_TYPE = (
    "A variable keeps the type of its first value, and an array its dtype. Start a sum of floats "
    "with 0.0, or convert the value, as in cupy.int32(value)."
)
# A pattern for CuPy's message, clearer words if there are any, and a hint.
_TRANSPILER_HINTS = (
    (
        r"Invalid function call 'print'",
        "cupyx.jit has no `print`",
        "Store the value in an array, and print that after the launch.",
    ),
    (
        r"Invalid function call '(zeros|ones|empty|full)|cudaError(InsufficientDriver|NoDevice)",
        "a kernel cannot make an array",
        "Make it before the launch and pass it in, or use jit.shared_memory(dtype, size).",
    ),
    (
        # CuPy raises a str here.
        r"exceptions must derive from BaseException",
        "the size of shared memory must be an int, or None",
        "It has one dimension: ask for rows * columns, and index with row * columns + column.",
    ),
    (
        r"The number of indices is beyond|Data type mismatch of variable: `\w+\._slicing",
        "the number of indices is not the array's number of dimensions",
        "Give one index for each dimension, or pass the array reshaped, as with .view(-1).",
    ),
    (
        r"Invalid function call",
        "",
        "A kernel can call CuPy's ufuncs (cupy.exp, not math.exp; cupy.abs, not abs), the "
        "functions of cupyx.jit, and functions marked @jit.rawkernel(device=True).",
    ),
    (r"Calling __global__", "", "Mark a helper with @jit.rawkernel(device=True)."),
    (
        r"Cannot cast from 'int\d+' to uint|(Data t|T)ype mismatch.*(unsigned|uint)",
        "",
        "jit.threadIdx.x, jit.grid(1) and their kin are unsigned, and cupyx.jit does not mix "
        "them with signed variables. Convert them first, as in cupy.int32(jit.threadIdx.x).",
    ),
    (r"Data type mismatch.*\* != ", "", "A name for shared memory cannot be given other memory."),
    (r"Cannot cast|Data type mismatch|Type mismatch", "", _FIRST_TYPE),
    (
        r"Failed to infer the return type: void",
        "a kernel cannot return a value",
        "Store the result in an array that is one of the arguments.",
    ),
    (r"Comparison of 3", "", "Write `a < b < c` as `a < b and b < c`."),
    (r"Unbound name", "", "Check the spelling, and give a variable a value before using it."),
    (
        r"\w+ is not subscriptable|len\(\) supports only",
        "",
        "That is a number here. Check the order of the arguments.",
    ),
    (
        r"cupy\.ufunc: CArray|\w+ is not scalar type",
        "an array is used where a number is needed",
        "A thread works on single elements, as in x[i]. Or check the order of the arguments.",
    ),
    (r"Array indices must be integer", "", "In Python `/` gives a float: use `//`."),
    (
        r"Not supported: type <class 'ast\.Slice'>",
        "a kernel cannot take a slice",
        "Loop over the elements, or slice the array before the launch.",
    ),
    (
        r"Not supported: type <class 'ast\.(List|Dict|Set)\w*'>",
        "a kernel cannot make a list, dict or set",
        "Use a tuple, separate variables, or jit.shared_memory(dtype, size).",
    ),
    (
        r"Constant value is required|Arguments must be constants",
        "",
        "It must be known when the kernel is compiled: write a number or a global. For shared "
        "memory sized by the launch, use jit.shared_memory(dtype, None) and "
        "kernel[grid, block, bytes].",
    ),
)
_CPP_WORDS = re.compile(
    r"\b(auto|case|char|const|default|delete|do|double|enum|export|extern|friend|inline|long|new"
    r"|operator|private|public|register|short|signed|static|struct|switch|template|this|union"
    r"|unsigned|using|void|volatile)\b"
)
CUPY = Language(
    outline_at=python_outline_at,
    marked_lines=marked_lines,
    is_cpp=False,
    has_shaped_arguments=True,
    comment="#",
    and_and_or="`and` and `or`",
    between_indices=", ",
    bounds_check="if i < n:",
    block_barrier="jit.syncthreads()",
    warp_barrier="jit.syncwarp()",
    atomic_add="jit.atomic_add",
    atomic_exchange="jit.atomic_exch",
    atomic_min="jit.atomic_min",
    atomic_max="jit.atomic_max",
    claim="if jit.atomic_cas({element}, {old}, {new}) == {old}:",
    address="{array}, {index}",
    wide_index="convert before you multiply, as in `cupy.int64(row) * cols`",
    thread_index="jit.threadIdx.x, like jit.grid(1),",
    dynamic_shared="jit.shared_memory(dtype, None)",
    where_to_initialise="ahead of the `if` or loop that sets it",
)


def transpiler_hint(message: str, line: str) -> tuple[str, str]:
    """The message to show, and a hint."""
    if line.lstrip().startswith("assert") and "concatenate" in message:
        return "cupyx.jit cannot check an `assert` while the kernel runs", "Use `if` instead."
    for pattern, clearer, hint in _TRANSPILER_HINTS:
        if re.match(pattern, message):
            return clearer or message, hint
    return message or "cupyx.jit cannot translate this", ""


def compiler_hint(line: str) -> str:
    found = _CPP_WORDS.search(line.partition("#")[0])
    return f"`{found[0]}` is a keyword in C++. Choose another name." if found else ""
