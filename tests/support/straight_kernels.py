"""Seeded random kernels of straight code, whose accesses lie close together and near the ends.

A few threads of most go wrong, each at its own access. No thread reads what another writes.
"""

import random

import numpy as np

import workbench as wb

THREADS, BLOCKS, LENGTH, OWN = 48, 2, 256, 8
TYPES = {"char": 1, "short": 2, "int": 4, "long long": 8, "int4": 16}

PREAMBLE = """\
__device__ int sum(long long v) { return v ^ v >> 32; }
__device__ int sum(int4 v) { return v.x + 3 * v.y + 5 * v.z + 7 * v.w; }
__constant__ __align__(16) int table[256] = {3, 1, 4, 1, 5, 9, 2, 6};
__global__ void k(const int* x, int* y, int* counts, int n, int skew) {
__shared__ __align__(16) int s[256];
extern __shared__ __align__(16) int more[];
int t = threadIdx.x, g = blockIdx.x * blockDim.x + t, a = t, r = 0;
for (int k = t; k < 256; k += blockDim.x) s[k] = more[k] = x[k];
__syncthreads();
"""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        for _ in range(self.random.randint(3, 5)):
            opening = self.pick("", "", "if (t & 1)", "for (int k = 0; k < n % 4; k++, a++)")
            self.lines.append(opening + " {")
            for _ in range(self.random.randint(1, 4)):
                self.pick(self.loads, self.loads, self.loads, self.stores, self.change)()
            self.lines.append("}")
        self.source = PREAMBLE + "\n".join(self.lines) + "\ny[8 * g] += r + s[a & 255];\n}"

    def pick(self, *choices):
        return self.random.choice(choices)

    def loads(self):
        array, (ctype, size) = self.pick("x", "x", "s", "more", "table"), self.pick(*TYPES.items())
        count, step = LENGTH * 4 // size, self.pick(1, 1, 2, -1, -3)
        index = self.pick("t", "a", "min(t, n)", "(t ^ 5)", "t * (n & 1)", "(t < n ? t : 7)")
        first = self.pick(4, 9, 9, 9, count - THREADS - 4, count - THREADS - 2)
        skew = self.pick(*["0"] * 7, f"(t == {self.random.randrange(THREADS)}) * skew")
        self.lines.append(f"{{ auto p = (const {ctype}*)((const char*){array} + {skew}) + {index};")
        for k in range(self.random.randint(1, 5)):
            self.lines.append(f"r = 3 * r + sum(p[{first + k * step}]);")
            if self.random.random() < 0.2:
                self.pick(self.stores, self.change)()
        self.lines.append("}")

    def stores(self):
        self.lines.append(self.pick(
            f"y[8 * g + {self.random.randrange(OWN)}] = r;",
            f"atomicAdd(&counts[a + {self.pick(0, 1, 2, -1, LENGTH - THREADS + 1)}], r);",
        ))  # fmt: skip

    def change(self):
        self.lines.append(self.pick(
            "a = x[t] & 31;",
            "a += n & 3;",
            'asm("{ .reg .s32 own; add.s32 own, %0, 2; sub.s32 %0, own, 1; }" : "+r"(a));',
            'asm("{ .reg .pred p; setp.lt.s32 p, %0, 9; @p add.s32 %0, %0, 3; }" : "+r"(a));',
            'asm volatile("{ .reg .u64 at; cvta.to.global.u64 at, %1; ld.global.s32 %0, [at+8]; }" : "=r"(r) : "l"(x + 5 * a));',
        ))  # fmt: skip


def straight(seed):
    """The source, a launch, and its arguments."""
    source, numbers = Generator(seed).source, np.random.default_rng(seed)
    x = numbers.integers(-50, 1100, LENGTH, np.int32)
    y, counts = np.zeros(OWN * THREADS * BLOCKS - seed % 3, np.int32), np.zeros(LENGTH, np.int32)
    scalars = int(numbers.integers(1, 60)), int(numbers.choice([1, 2, 4, 8]))
    return source, wb.compile(source).k[BLOCKS, THREADS, 4 * LENGTH], (x, y, counts, *scalars)
