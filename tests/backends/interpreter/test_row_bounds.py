"""An inner index must stay in its row, and flat indexing through a pointer need not."""

import pytest
import torch

import workbench as wb

SOURCE = """\
#include <cuda_fp16.h>
#define TILE 4
#define AT(r, c) s[r][c]
#define FLAT(first, k) (&(first))[k]
#define FLOAT4(first) reinterpret_cast<float4*>(&(first))[0]
__constant__ float table[3][4];
__device__ int counts[3][4];
struct Tiles { float before; float a[3][4]; };
struct Point { float v[4]; };
__device__ float get(float rows[][TILE], int r, int c) { return rows[r][c]; }
__device__ __forceinline__ float inlined(float (&rows)[3][TILE], int r, int c) { return rows[r][c]; }
template <typename T, int N> __device__ T own(int c) { T a[N][N + 1] = {};
    return a[0][c]; }
__global__ void k(float* y, float (*m)[4], int n) {
    __shared__ __align__(16) float s[3][TILE];
    int t = threadIdx.x;
    for (int i = 0; i < 12; i++) s[i / 4][i % 4] = i;
    BODY
}"""


def findings_of(body, n=4):
    launch = wb.compile(SOURCE.replace("BODY", body)).k[1, 1]
    return wb.inspect(launch, torch.zeros(8), torch.zeros(3, 4), n).findings


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y[0] = s[t][n];", "reads s[0][4], but a row has 4 elements"),
        ("s[t + 1][n] = 1;", "writes s[1][4], but a row has 4"),
        ("s[t + 2][n] += 1;", "reads s[2][4], but a row has 4"),
        ("y[0] = s[1][n];", "reads s[1][4]"),
        ("y[0] = s[0][n];", "use a pointer to its first element, `&s[0][0]`"),
        ("y[0] = n > 3 ? s[t][TILE] : 0;", "reads s[0][4]"),
        ("y[0] = s[t + 1][3 - n];", "reads s[1][-1], but a row has 4 elements. An index must not"),
        ("y[0] = s[1][threadIdx.x + 3 - n];", "s[1][4294967295], but a row has 4 elements. An uns"),
        ("size_t c = n;\n*y = 2 * (1 + s[t][c]);", "reads s[0][4]"),
        ("y[0] = s[t][t] +\n    s[t][n];", "reads s[0][4]"),
        ("y[0] = AT(t, n);", "reads s[0][4]"),
        ("y[0] = table[t][n];", "reads table[0][4]"),
        ("counts[t][n] = 1;", "writes counts[0][4]"),
        ("atomicAdd(&counts[t][n], 1);", "uses counts[0][4]"),
        ("float a[2][4] = {};\ny[0] = a[t][n];", "reads a[0][4]"),
        ("y[0] = own<float, 3>(n);", "reads a[0][4]"),
        ("__shared__ char c[2][4];\nc[t][n] = 1;", "writes c[0][4]"),
        ("__shared__ __half h[2][4];\nh[t][n] = 1.0f;", "h[0][4], but a row has 4"),
        ("__shared__ float2 v[2][4];\nv[t][n].y = 1;", "writes v[0][4]"),
        ("__shared__ float d[2][3][4];\nd[t][1][n] = 1;", "writes d[0][1][4], but a row has 4"),
        ("__shared__ float d[2][4][3];\nd[t][n][1] = 1;", "d[0][4][1], but dimension 2 has a size"),
        ("__shared__ Tiles both;\nboth.a[t][n] = 1;", "writes a[0][4]"),
        ("y[0] = get(s, t, n);", "reads rows[0][4]"),
        ("y[0] = inlined(s, t, n);", "reads rows[0][4]"),
        ("m[t][n] = s[t][t];", "writes m[0][4]"),
        ("auto view = (float (*)[4])y;\nview[t][n] = 1;", "writes view[0][4]"),
        ("auto view = (float (*)[4])y;\nview[t][n] = s[t][t];", "writes view[0][4]"),
    ],
)
def test_an_inner_index_outside_its_row_is_found(body, words):
    (finding,) = findings_of(body)
    assert (finding.kind, finding.severity) == ("out-of-bounds", "error")
    assert words in finding.message
    assert findings_of(body, n=3) == []


@pytest.mark.parametrize(
    "body",
    [
        "float* p = &s[0][0];\ny[0] = p[n];",
        "float* p = &s[0][0]; y[0] = p[n];",
        "float* p = s[0];\ns[t][t] = p[n];",
        "float* p = (float*)s;\ns[0][t] = p[n];",
        "float* const p = &s[0][0];\ns[0][1] = p[n] + s[t][t];",
        "float* row = s[t]; y[0] = row[n] + s[t][t];",
        "float* row = s[t];\ny[0] = row[n] + s[t][t];",
        "y[0] = ((float*)s)[n] + s[t][t];",
        "y[0] = (&s[t][0])[n];",
        "y[0] = s[t][t] +\n    (&s[t][0])[n];",
        "y[0] = (&s[t][0])[n] +\n    s[t][t];",
        "y[0] = __ldg((float*)(m + t) + n) + s[t][t];",
        "y[0] = *(&s[t][0] + n);",
        "y[0] = *(s[t] + n) + s[t][t];",
        "y[0] = FLAT(s[t][0], n);",
        "FLOAT4(y[0]) = FLOAT4(s[t][n]);",
        "*(float4*)y = *(float4*)&s[t][n];",
        "float4 v = reinterpret_cast<float4&>(s[t][n]);\ny[0] = v.x;",
        "float* end = &s[t][n];\nfor (float* p = s[t]; p < end; p++) y[0] += *p;",
        "y[0] = n < 4 ? s[t][n] : 0;",
        "y[0] = sizeof(s[t][n]);",
        "Point* points = (Point*)y;\npoints[t].v[n] = s[t][t];",
        "float* rows[2] = {s[0], s[1]};\ny[0] = rows[t][n];",
        "float* rows[1][2] = {{s[0], s[1]}};\ny[0] = rows[t][t][n];",
        "__shared__ float d[2][1][8];\nd[t + 1][t][n] = 1;",
        "__shared__ float d[2][3][4];\nauto all = d[0];\nall[n][t] = 1;\nd[t][t][t] = all[n][t];",
        "auto wide = (float (*)[6])s;\ny[0] = wide[t][n] + s[t][t];",
        "{ float* s = y;\ns[n] = table[t][t]; }",
    ],
)
def test_flat_indexing_through_a_pointer_is_no_finding(body):
    assert findings_of(body) == []


def test_the_race_that_an_overrun_causes_is_not_a_second_bug():
    kernel = wb.compile("""template <int N> __global__ void k(float* y) {
        __shared__ float s[N + 1][N];
        s[threadIdx.y][threadIdx.x] = threadIdx.x;
        __syncthreads();
        y[threadIdx.y * 9 + threadIdx.x] = s[threadIdx.y][threadIdx.x];
    }""")["k<8>"]
    (finding,) = wb.inspect(kernel[1, (9, 8)], torch.zeros(72)).findings
    assert (finding.line, finding.thread) == (3, (8, 0, 0))
    assert "writes s[0][8], but a row has 8 elements; 8 threads do this" in finding.message


def test_a_check_fails_though_the_result_is_right(elementwise):
    mine = elementwise("""__shared__ float s[16][16];
        if (i < n) { s[0][threadIdx.x] = x[i]; y[i] = s[0][threadIdx.x]; }""")
    result = wb.check(mine, torch.clone, lambda n: (torch.randn(n),))
    assert result.findings[0].defect.indices == (0, 16)
