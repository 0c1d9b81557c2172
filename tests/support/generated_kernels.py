"""Seeded random kernels: tangled control flow over index arithmetic, with or without wild addresses.

None has a race that could change its result. Each statement has a line of its own.
"""

import math
import random

import numpy as np

import workbench as wb

BLOCKS = [1, 7, 32, 48, 64, 100, 256, (8, 8), (16, 6), (16, 16), (32, 3), (24, 2), (5, 7), (1, 40), (8, 2, 4), (64, 2)]  # fmt: skip
VARIABLES = {"a": "int", "b": "int", "c": "unsigned", "d": "unsigned", "e": "long long", "f": "size_t"}  # fmt: skip
INDICES = ["threadIdx.x", "(int)threadIdx.x", "threadIdx.y", "threadIdx.z", "blockIdx.x", "blockDim.x", "t", "g", "n", "m", "big"]  # fmt: skip
CONSTANTS = [0, 1, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 64, 96, -1, -2, -32, 1023, 2**31 - 9]
WIDE_TYPES = ["char", "short", "int", "long long", "int2", "int4", "char4", "longlong2"]
SLOTS, INPUTS = 8, 1024

PREAMBLE = """\
template <class T> __device__ int fold(T v) { int s = 0; char* p = (char*)&v;
  for (int k = 0; k < sizeof v; k++) s = 31 * s + p[k]; return s; }
__device__ __noinline__ int apart(int v, const int* p) { for (; v & 3; v++) v += 4 * p[v & 63]; return v; }
__constant__ int table[40] = {3, 1, 4, 1, 5, 9, 2, 6};
__global__ void k(const int* x, int* y, int* marks, int* counts, int n, int m, int big) {
__shared__ __align__(16) int s[256];
int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
int size = blockDim.x * blockDim.y * blockDim.z, g = blockIdx.x * size + t, total = gridDim.x * size;
int own[12]; for (int k = 0; k < 12; k++) own[k] = g + k;
for (int k = t; k < 256; k += size) s[k] = x[k];
__syncthreads();
"""


class Generator:
    def __init__(self, seed, is_wild):
        self.random, self.is_wild = random.Random(seed), is_wild
        self.block = self.random.choice(BLOCKS)
        self.names = list(INDICES)
        self.lines = []
        for name, ctype in VARIABLES.items():
            self.lines.append(f"{ctype} {name} = {self.linear()};")
            self.names.append(name)
        self.statements(self.random.randint(5, 9), depth=0, is_in_loop=False)
        self.lines += [
            f"y[{k} * total + g] += {v} ^ {v} >> 31 >> 1;" for k, v in enumerate(VARIABLES)
        ]
        self.source = PREAMBLE + "\n".join(self.lines) + "\n}"

    def pick(self, *choices):
        return self.random.choice(choices)

    def linear(self, depth=2):
        """The sort of expression whose lanes are evenly spaced, or nearly."""
        if depth == 0:
            return self.pick(*self.names, "threadIdx.x", "(int)threadIdx.x", "g")
        a, b, k = self.linear(depth - 1), self.linear(depth - 1), self.pick(*CONSTANTS)
        cast = self.pick("int", "unsigned", "long long", "size_t")
        return self.pick(
            a, a, f"({a} + {b})", f"({a} - {b})", f"({a} + {k})", f"({a} - {abs(k)})", f"({a} + big)",
            f"({a} * {k})", f"({a} << {k % 5})", f"({a} >> {k % 7})", f"({a} & {k})", f"({a} | {k})",
            f"(({cast}){a})", f"(({cast}){a})", f"({a} + n * {self.pick(*INDICES)})",
        )  # fmt: skip

    def index(self, size):
        if self.is_wild and self.random.random() < 0.3:
            return self.pick(self.linear(1), self.linear(), f"g == m ? {self.linear()} : 0")
        column = self.pick("threadIdx.x", "threadIdx.x", "threadIdx.y", "0", "2 * threadIdx.y")
        if size >= 256 + 64 and self.random.random() < 0.6:
            return f"{column} + ({self.pick('n', 'blockIdx.x', 'threadIdx.y', *self.names)} & 63)"
        return f"(unsigned){self.linear()} % {size}"

    def value(self):
        a, b, wide = self.linear(), self.linear(), self.pick(*WIDE_TYPES)
        return self.pick(
            a, a, a, a, f"{a} * {b}", f"{a} ^ {b}", f"{a} / ({b} | 1)", f"{self.condition()} ? {a} : {b}",
            f"x[{self.index(INPUTS)}]", f"x[{self.index(INPUTS)}]", f"s[{self.index(256)}]",
            f"own[{self.index(12)}]", "own[n % 12]", f"table[{self.index(40)}]", f"apart({a}, x)",
            f"fold((({wide}*)x)[{self.pick('t', 'n', 'threadIdx.x', self.index(256))}])",
            f"(t & 1 ? x : s)[{self.index(256)}]",
            *[f"fold(*({wide}*)((char*)x + {a}))", f"*(int*)({a})"] * self.is_wild,
        )  # fmt: skip

    def condition(self):
        relation = self.pick("<", "<", ">=", ">", "<=", "==", "!=")
        bound = self.pick("n", "m", 0, 5, 16, 31, 32, 64, self.linear(1))
        return self.pick(f"{self.linear(1)} {relation} {bound}", f"({self.linear(1)} & {self.pick(1, 3, 16, 32)})")  # fmt: skip

    def statements(self, count, depth, is_in_loop):
        for _ in range(count):
            kinds = (
                [self.assign] * 4 + [self.store] * 2 + [self.branch, self.loop] * 2 * (depth < 3)
            )
            kinds += [self.leave] * (depth > 0) + [self.exchange] * 2 * (
                depth == 0 and not self.is_wild
            )
            self.pick(*kinds)(depth, is_in_loop)

    def assign(self, *_):
        self.lines.append(f"{self.pick(*VARIABLES)} {self.pick('=', '=', '+=')} {self.value()};")

    def store(self, *_):
        self.lines.append(self.pick(
            f"y[{self.random.randrange(SLOTS)} * total + g] += {self.value()};",
            f"own[{self.pick(self.index(12), 'n % 12')}] = {self.value()};",
            f"marks[{self.index(INPUTS)}] = 1;",
            f"atomicAdd(&counts[{self.index(INPUTS)}], (int)({self.value()}));",
        ))  # fmt: skip

    def body(self, opening, depth, is_in_loop):
        self.lines.append(opening + " {")
        self.statements(self.random.randint(1, 3), depth + 1, is_in_loop)
        self.lines.append("}")

    def branch(self, depth, is_in_loop):
        self.body(f"if ({self.condition()})", depth, is_in_loop)
        if self.random.random() < 0.4:
            self.body("else", depth, is_in_loop)

    def loop(self, depth, _):
        name = f"i{depth}"
        start, bound, step = self.pick(
            (0, "n % 5", 1), (0, f"({self.linear(1)} & 3)", 1), ("threadIdx.x", "m", "blockDim.x + 7")
        )  # fmt: skip
        self.lines.append(self.pick("#pragma unroll 1", "#pragma unroll 1", "#pragma unroll 2"))
        self.names.append(name)
        self.body(f"for (int {name} = {start}; {name} < {bound}; {name} += {step})", depth, True)
        self.names.remove(name)

    def leave(self, _, is_in_loop):
        ways = ["break", "continue"] * 2 * is_in_loop + ["return"]
        self.lines.append(f"if ({self.condition()}) {self.pick(*ways)};")

    def exchange(self, *_):
        name, other = self.pick(*VARIABLES), self.linear(1)
        self.lines.append(self.pick(
            f"__syncthreads(); s[t] = {other}; __syncthreads();",
            f"{name} += __syncthreads_count({self.condition()});",
            f"{name} += __shfl_xor_sync(~0u, (int){other}, {self.pick(1, 8, 16)});",
            f"{name} += __ballot_sync(~0u, {self.condition()});",
            f"{name} += __match_any_sync(~0u, (int){other} & 3);",
            f"if (t & 4) {name} += __shfl_sync(~0u, (int){other}, 3); else b ^= __shfl_sync(~0u, t, 5);",
        ))  # fmt: skip


def generated(seed, is_wild=False):
    """The source, a launch, and its arguments."""
    made, numbers = Generator(seed, is_wild), np.random.default_rng(seed)
    blocks = int(numbers.integers(1, 4))
    threads = blocks * math.prod(np.atleast_1d(made.block))
    x = numbers.integers(-50, 1100, INPUTS, np.int32)
    zeros = (np.zeros(size, np.int32) for size in (SLOTS * threads, INPUTS, INPUTS))
    # Added to a thread's index, `big` wraps in the middle of a warp, as signed or as unsigned.
    big = int(numbers.choice([2**31 - 5, 2**31 - 20, -5, -20]))
    scalars = int(numbers.integers(1, 60)), int(numbers.integers(0, 90)), big
    return made.source, wb.compile(made.source).k[blocks, made.block], (x, *zeros, *scalars)
