"""What a source may contain."""

import time
from pathlib import Path

import pytest
import torch
from support.paths import DATA

import workbench as wb
from workbench.core.sources import SourceFile
from workbench.frontends.cuda.builds import Build
from workbench.frontends.cuda.flags import Flags
from workbench.frontends.cuda.unit import prepare
from workbench.ptx.debug_info import DebugInfo
from workbench.ptx.dwarf import debug_sections
from workbench.ptx.mangling import plain_parameter_types
from workbench.toolkit.nvrtc import MAIN_PATH, run_nvrtc


def first_output(source, device="cpu", **options):
    y = torch.zeros(1, device=device)
    wb.compile(source, **options).k[1, 1](y)
    return y.item()


def test_several_kernels_share_a_helper(device):
    module = wb.compile("""
        __device__ float twice(float v) { return 2 * v; }
        __global__ void a(float* y) { y[0] = twice(1); }
        extern "C" __global__ void b(float* y) { y[1] = twice(2); }
        static __global__ void __launch_bounds__(64) c(float* y) { y[2] = twice(3); }
        namespace outer::inner { __global__ void d(float* y) { y[3] = twice(4); } }
        namespace { __global__ void e(float* y) { y[4] = twice(5); } }
        #define MAKE(name, at) __global__ void name(float* out) { out[at] = twice(at + 1); }
        MAKE(f, 5)
    """)
    assert dir(module) == list("abcdef")
    y = torch.zeros(6, device=device)
    for name in "abcdef":
        module[name][1, 1](y)
    assert y.tolist() == [2, 4, 6, 8, 10, 12]
    assert module["outer::inner::d"] is module.d
    assert module.f.signature == "f(float* out)"


def test_a_modules_only_public_attributes_are_the_sources():
    module = wb.compile("__global__ void ptx() {}\n__global__ void kernels() {}")
    assert dir(module) == ["kernels", "ptx"]
    assert [name for name in dir(wb.Module) if not name.startswith("_")] == []
    assert not hasattr(module, "source")
    with pytest.raises(AttributeError, match="Did you mean 'kernels'"):
        _ = module.kernel


def test_types_come_from_the_compiler():
    kernel = wb.compile("""
        typedef double real;
        #define INDEX long long
        using byte = unsigned char;
        enum Side { LEFT, RIGHT };
        __global__ void k(const real* __restrict__ x, INDEX n, byte mask[], Side side, bool) {}
    """).k
    assert kernel.signature == (
        "k(const double* x, long long n, unsigned char* mask, int side, bool argument5)"
    )


def test_symbol_names_and_debug_information_agree():
    source = """#include <cuda_fp16.h>
        __global__ void k(const float* a, float* b, const float* c, float** d,
                          const float* const* e, volatile int* f, half* g, const half* h, half s,
                          void* v, signed char i, unsigned long j, bool t, float** again) {}"""
    output = run_nvrtc({MAIN_PATH: source}, ["-arch=compute_75", "-G"])
    symbol = output.ptx.partition(".entry ")[2].partition("(")[0]
    described = DebugInfo(debug_sections(output.ptx)).parameters(symbol)
    assert plain_parameter_types(symbol) == [parameter.type for parameter in described]
    assert len(described) == 14


TEMPLATE = """
template <typename T, int FACTOR = 3>
__global__ void scale(const T* x, T* y, T offset) {
    y[threadIdx.x] = x[threadIdx.x] * T(FACTOR) + offset;
}
template <int N, class T> __global__ void fill(T* y) { y[threadIdx.x] = N; }
"""


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float64, torch.int64, torch.float16, torch.bfloat16]
)
def test_template_types_follow_from_tensors(device, dtype):
    x = torch.arange(8, device=device).to(dtype)
    y = torch.empty_like(x)
    wb.compile(TEMPLATE).scale[1, 8](x, y, 1)
    assert torch.equal(y, x * 3 + 1)


def test_template_arguments_can_be_spelled_out(device):
    module = wb.compile(TEMPLATE)
    x = torch.arange(8.0, device=device)
    y = torch.empty_like(x)
    module["scale<float, 4>"][1, 8](x, y, 0.5)
    assert torch.equal(y, x * 4 + 0.5)
    module["fill<7>"][1, 8](y)
    assert y.tolist() == [7] * 8
    assert module["scale<float, 4>"].registers > 0
    with pytest.raises(wb.LaunchError, match=r"`N` does not follow.*fill<4, float>"):
        module.fill[1, 8](y)
    with pytest.raises(wb.LaunchError, match="argument 2: `float\\* y` needs a tensor of float32"):
        module.scale[1, 8](x, y.double(), 0.5)
    with pytest.raises(wb.WorkbenchError, match="Pick one first"):
        _ = module.scale.ptx


def test_an_error_in_a_template_is_found_at_its_line():
    module = wb.compile("template <class T>\n__global__ void k(T* y) {\n    y[0] %= 2;\n}")
    with pytest.raises(wb.CompileError, match="k<float> did not compile") as caught:
        module.k[1, 1](torch.zeros(1))
    assert caught.value.line == 3


def test_overloads_are_picked_by_their_arguments(device):
    kernel = wb.compile("""
        __global__ void k(float* y, float) { y[0] = 1; }
        __global__ void k(float* y, int) { y[0] = 2; }
        __global__ void k(int* y, int) { y[0] = 3; }
    """).k
    y, whole = torch.zeros(1, device=device), torch.zeros(1, dtype=torch.int32, device=device)
    for tensor, number, expected in ((y, 1.5, 1), (y, 1, 2), (whole, 1, 3)):
        kernel[1, 1](tensor, number)
        assert tensor.item() == expected
    with pytest.raises(wb.LaunchError, match="No overload"):
        kernel[1, 1](y.double(), 1)


def test_half_types_need_no_include(device):
    module = wb.compile("""
        __global__ void h(const half* x, half* y) { y[0] = __hadd(x[0], __float2half(0.5f)); }
        __global__ void b(const __nv_bfloat16* x, __nv_bfloat16* y) { y[0] = x[0] * x[0]; }
    """)
    for kernel, dtype, expected in ((module.h, torch.half, 3.5), (module.b, torch.bfloat16, 9)):
        x = torch.full((1,), 3, dtype=dtype, device=device)
        kernel[1, 1](x, x)
        assert x.item() == expected


def test_half_needs_no_include_after_a_reference_to_an_array():
    source = """
        __device__ void put(unsigned (&to)[1], const half* unused) { to[0] = 8; }
        __global__ void k(float* y) { unsigned held[1]; put(held, nullptr); y[0] = held[0]; }
    """
    assert first_output(source) == 8


def test_half_may_be_the_learners_own_name():
    source = "const int half = 4;\n__global__ void k(float* y) { y[0] = half * 2; }"
    assert first_output(source) == 8


@pytest.mark.slow
def test_cooperative_groups(device):
    kernel = wb.compile("""
        #include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        __global__ void k(const int* x, int* y) {
            __shared__ int sums[4];
            auto block = cg::this_thread_block();
            auto warp = cg::tiled_partition<32>(block);
            int sum = cg::reduce(warp, x[block.thread_rank()], cg::plus<int>());
            if (warp.thread_rank() == 0) sums[warp.meta_group_rank()] = sum;
            block.sync();
            if (block.thread_rank() == 0) y[0] = sums[0] + sums[1] + sums[2] + sums[3];
        }
    """).k
    x = torch.arange(128, dtype=torch.int32, device=device)
    y = x.new_zeros(1)
    kernel[1, 128](x, y)
    assert y.item() == 127 * 64


@pytest.mark.slow
def test_cub_block_primitives(device, capsys):
    module = wb.compile("""
        #include <cub/cub.cuh>
        __global__ void k(const int* x, int* total, int* running, int* sorted) {
            using Reduce = cub::BlockReduce<int, 128>;
            using Scan = cub::BlockScan<int, 128>;
            using Sort = cub::BlockRadixSort<int, 128, 1>;
            __shared__ Reduce::TempStorage a;
            __shared__ Scan::TempStorage b;
            __shared__ Sort::TempStorage c;
            int mine[1] = {x[threadIdx.x]};
            int sum = Reduce(a).Sum(mine[0]);
            if (threadIdx.x == 0) total[0] = sum;
            Scan(b).InclusiveSum(mine[0], running[threadIdx.x]);
            Sort(c).Sort(mine);
            sorted[threadIdx.x] = mine[0];
        }
    """)
    assert dir(module) == ["k"]
    assert capsys.readouterr().err == ""
    x = torch.randint(-1000, 1000, (128,), dtype=torch.int32, device=device)
    total, running, ordered = x.new_zeros(1), torch.empty_like(x), torch.empty_like(x)
    module.k[1, 128](x, total, running, ordered)
    assert total.item() == x.sum()
    assert running.tolist() == x.cumsum(0).tolist()
    assert ordered.tolist() == sorted(x.tolist())


def test_the_usual_standard_headers(device):
    headers = "stdio.h stdlib.h math.h float.h limits.h stdint.h assert.h cmath cstdio cstdint "
    headers += "cfloat climits cassert algorithm cuda.h cuda_runtime.h device_launch_parameters.h"
    source = "".join(f"#include <{name}>\n" for name in headers.split())
    source += """using namespace std;
        constexpr float lowest = -INFINITY;
        __global__ void k(float* y) {
            std::uint32_t a = UINT32_MAX; uint b = 1; int64_t c = INT_MAX;
            assert(isnan(NAN) && lowest < -FLT_MAX && a + b == 0 && c + 1 > 0);
            y[0] = std::max(std::sqrt(y[0] + 16), 1.0f) + min(2, 3) + abs(-1.0f) + int(M_PI);
        }"""
    assert first_output(source, device) == 10


@pytest.mark.slow
def test_standard_headers_that_libcudacxx_supplies(device):
    source = """#include <limits>
        #include <type_traits>
        #include <array>
        #include <complex>
        using namespace std;
        __global__ void k(float* y) {
            std::array<float, 2> a{1, 2};
            y[0] = std::numeric_limits<short>::max() + std::is_same_v<int, int> + a[1]
                + std::abs(std::complex<float>(3, 4)) + abs(y[0]) + sqrt(y[0]);
        }"""
    assert first_output(source, device) == 32767 + 1 + 2 + 5


def test_local_headers(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "extra").mkdir()
    (tmp_path / "value.h").write_text('#pragma once\n#include "value.h"\nconstexpr int A = 1;')
    (tmp_path / "lib/value.h").write_text("constexpr int B = 20;\nvoid host() { puts(0); }")
    (tmp_path / "lib/both.h").write_text('#include "value.h"\n#include "../value.h"')
    (tmp_path / "extra/far.h").write_text("#define C 300")
    source = '#include "lib/both.h"\n#include "value.h"\n#include <far.h>\n'
    source += "__global__ void k(float* y) { y[0] = A + B + C; }"
    (tmp_path / "main.cu").write_text(source)
    options = ["-I", tmp_path / "extra"]
    assert first_output(tmp_path / "main.cu", options=options) == 321
    monkeypatch.chdir(tmp_path)
    (tmp_path / "extra/far.h").write_text("#define C 400")
    assert first_output(source, options="-Iextra") == 421


def test_a_missing_header_in_a_branch_not_taken_is_harmless():
    source = '#ifdef _WIN32\n#include "absent.h"\n#endif\n__global__ void k(float* y) { *y = 1; }'
    assert first_output(source) == 1


def test_macros_from_options():
    source = "KERNEL void k(float* y) { assert(!y); y[0] = float(T(A)) + B + ON; }"
    defines = {"A": 1.5, "T": "half", "NDEBUG": None, "ON": True, "KERNEL": "__global__"}
    assert first_output(source, defines=defines, options="-D B=10 -O3 --use_fast_math") == 12.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-arch=ampere", "-arch=sm_80"),
        ("--pre-include=x.h", "is not an option here"),
        ("-D=3", "defines no macro"),
        ("-I no/such/folder", "no folder"),
        ("-DX='", "not closed"),
    ],
)
def test_wrong_options(square_source, options, message):
    with pytest.raises(wb.CompileError, match=message):
        wb.compile(square_source, options=options)


def test_a_pasted_program_keeps_its_kernels(device, capsys):
    module = wb.compile(DATA / "whole_program.cu")
    note = capsys.readouterr().err
    assert "host code was set aside" in note
    assert "warning" not in note
    x = torch.arange(10.0, device=device)
    y = torch.zeros_like(x)
    module.blend[1, 16]({"data": x, "length": 10}, y)
    assert torch.equal(y, x * 0.25 + 1)


@pytest.mark.parametrize(
    "other_code",
    [
        "int main() { cudaFree(0); auto f = [] __device__ (float a) { return a; }; }",
        'const std::string y = "a.bin";\nint main() {}',
        "#define BIND(n) void f##n(torch::Tensor a) { k<<<1, 1>>>(0); }\nBIND(a)",
        "void f() {\n#ifdef A\n for (;;) {\n#else\n if (1) {\n#endif\n cudaFree(0); } }",
        "#if 0\nvoid old(float* y) { y[threadIdx.x] = 1;\n#endif",
        "void host() { for (int blockIdx = 0; blockIdx < 4; blockIdx++) {} }",
        "using namespace std;\ntemplate <class T> __device__ T clamp(T a, T, T) { return a; }\n"
        "__global__ void other(float* y) { *y = clamp(*y, 0.f, 1.f); }",
        "__global__ void a(half* x) {}\n__global__ void b(int* x) { int half = *x / 2; *x = half; }",
        "#include <cuda.h>\n#if CUDA_VERSION < 12000\n#error too old\n#endif",
    ],
)
def test_kernels_are_found_amid_awkward_code(other_code):
    kernel = "template <int N = 1 << 2> __global__ void k(float* y) { *y = N; }"
    assert first_output(f"{other_code}\n{kernel}") == 4


def test_a_template_made_by_a_macro_is_reached_by_its_instance():
    module = wb.compile("#define ANY template <class T>\nANY __global__ void k(T* y) { *y = 1; }")
    assert module["k<float>"].signature == "k<float>(float* y)"


def test_a_template_that_shares_its_name_gets_a_note(capsys):
    wb.compile("template <class T> __global__ void k(T*) {}\n__global__ void k(int) {}")
    assert "only one of the kernels called k" in capsys.readouterr().err


def test_anonymous_names_match_across_builds(device):
    module = wb.compile("""namespace {
        __constant__ float c;
        struct Pair { float a, b; };
        __global__ void plain(float* y, Pair p) { y[1] = c + p.b; }
    }
    template <class T> __global__ void k(T* y) { y[0] = c; }""")
    module.c = 5
    for y in (torch.zeros(2, device=device), torch.zeros(2)):
        module.k[1, 1](y)
        module.plain[1, 1](y, (0, 1))
        assert y.tolist() == [5, 6]


@pytest.mark.slow
def test_a_cubin_that_is_needed_later_has_the_same_names():
    compiled = wb.compile("namespace { __global__ void k(int* y) { *y = 1; } }")._compiled
    code = compiled.build.code
    time.sleep(1.1)  # NVRTC's name for an anonymous namespace changes every second.
    (symbol,) = code.symbols.values()
    assert symbol.encode() in code.cubin


def test_a_pasted_torch_extension_keeps_its_kernels(square_source, capsys):
    module = wb.compile(f"""#include <torch/extension.h>
        #include <c10/cuda/CUDAException.h>
        #define CHECK(x) TORCH_CHECK(x.is_cuda(), #x " must be a CUDA tensor")
        inline unsigned cdiv(unsigned a, unsigned b) {{ return (a + b - 1) / b; }}
        {square_source}
        torch::Tensor run(torch::Tensor x) {{
            CHECK(x);
            auto y = torch::empty_like(x);
            square<<<cdiv(x.numel(), 256), 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), 1);
            return y;
        }}
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("run", &run); }}""")
    assert dir(module) == ["square"]
    assert "cdiv(), run() and PYBIND11_MODULE()" in capsys.readouterr().err


COMMENTED = "// 平方 “ok”；\n__global__ void k(float* y) { /* مرحبا\n é */ y[0] = 3; }  // 🙂\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_endings_a_bom_and_comments_in_any_script(newline):
    assert first_output("\ufeff" + COMMENTED.replace("\n", newline)) == 3


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk", "cp1252", "shift_jis"]
)
def test_files_in_any_usual_encoding(tmp_path, encoding):
    path = tmp_path / "k.cu"
    path.write_bytes(COMMENTED.replace("\n", "\r\n").encode(encoding, "ignore"))
    assert first_output(path) == 3


def test_wrong_kinds_of_source(tmp_path):
    with pytest.raises(wb.CompileError, match="There is no file"):
        wb.compile(tmp_path / "absent.cu")
    with pytest.raises(wb.WorkbenchError, match=r"wb.compile\(Path\('k.cu'\)\)"):
        wb.compile("k.cu")
    with pytest.raises(wb.WorkbenchError, match="not None"):
        wb.compile(None)
    with pytest.raises(wb.CompileError, match="2 MiB"):
        wb.compile(" " * (3 << 20))


def test_a_gpu_newer_than_nvrtc_gets_ptx(square_source):
    unit = prepare(SourceFile("", square_source), (), Path(), Flags())
    assert Build(unit, 75).code.image.startswith(b"\x7fELF")
    assert b".entry" in Build(unit, 990).code.image
    with pytest.raises(wb.WorkbenchError, match="too old for NVRTC"):
        Build(unit, 20)
