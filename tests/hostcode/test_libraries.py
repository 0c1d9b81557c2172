"""cuBLAS and cuRAND's host API in whole programs: results, mistakes, and what is left to nvcc."""

import re
from functools import partial

import pytest
import torch
from support.programs import changed, printed_by, run_program

import workbench as wb
from workbench.hostcode.building.toolchain import find_nvcc

pytestmark = pytest.mark.slow
needs_nvcc = pytest.mark.skipif(not find_nvcc(), reason="needs nvcc")
MATMUL, RANDOM, STREAMS = (
    printed_by(name)[0] for name in ("blas_matmul", "random_host_api", "blas_streams")
)


@pytest.fixture
def run(capsys, tmp_path):
    return partial(run_program, capsys, tmp_path)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.real_gpu])])
def device(request):
    """The fake driver cannot run torch's own kernels."""
    return request.param


def with_blas(body, headers=("cublas_v2.h",)):
    """With one header, the body is on line 4. `x` has 64 ones."""
    includes = "".join(f"#include <{header}>\n" for header in headers)
    return f"""{includes}int main() {{ cublasHandle_t h; cublasCreate(&h); const auto N = CUBLAS_OP_N;
float *x, one = 1, zero = 0, host[64]; for (float& v : host) v = 1; cudaMalloc(&x, 256); cudaMemcpy(x, host, 256, cudaMemcpyDefault);
{body}
}}"""


def assert_only_error(error, line, words):
    assert re.search(rf"line {line}: error: .*{words}", str(error), re.DOTALL), error
    assert len(re.findall(r"line \d+: ", str(error))) == 1, error


CORRECT = ["blas_matmul", "blas_routines", "blas_types", "blas_streams", "blas_statuses", "random_host_api"]  # fmt: skip


@pytest.mark.parametrize("name", CORRECT)
def test_a_program_prints_what_it_should(run, device, name):
    text, expected = printed_by(name)
    ran = run(text, device)
    assert (ran.error, ran.out) == (None, expected)
    assert "nvcc" not in ran.notes and "not those" not in ran.notes
    assert name == "blas_statuses" or "warning" not in ran.notes


@pytest.mark.real_gpu
@pytest.mark.gpu
@needs_nvcc
@pytest.mark.parametrize("name", CORRECT)
def test_nvidias_own_libraries_print_the_same(run, name):
    text, expected = printed_by(name)
    ran = run(text, "cuda", uses_nvcc=True)
    # cuBLAS also prints some of its complaints.
    lines = re.sub(r" \*\* On entry to .*\n", "", ran.out)
    assert (ran.error, lines) == (None, expected)


SET_B = "cublasSetVector(k * n, sizeof(float), b, 1, d_b, 1);"
# What to change in blas_matmul.cu, then gemm's status, and the line and the words of the report.
BUGS = {
    "host pointer": ("&alpha, d_a", "&alpha, a", 13, 15, "host pointer for `A`.*cudaMalloc"),
    "row-major": ("d_c, m);", "d_c, 1);", 7, 15, "ldc is 1, but must be at least 2.*column-major.*swap"),
    "transposed": ("handle, CUBLAS_OP_N", "handle, CUBLAS_OP_T", 7, 15, "lda is 2.*with CUBLAS_OP_T `A` is stored as 3 rows by 2"),
    "overrun": ("d_b, k, &beta", "d_b, n, &beta", 13, 15, r"end of `B`: it needs 15 elements.*d_b \(from cudaMalloc on line 9\) has only 12.*ldb = 4"),
    "no handle": ("cublasCreate(&handle);", "", 1, 15, "handle does not exist.*cublasCreate"),
    "destroyed": (SET_B, f"{SET_B} cublasDestroy(handle); cublasHandle_t old = handle; cublasCreate(&handle); cublasSscal(old, 1, &alpha, d_b, 1);", 0, 14, "handle does not exist"),
    "freed": (SET_B, f"{SET_B} cudaFree(d_a);", 13, 15, "`A` is d_a.*freed on line 14"),
    "never copied": (SET_B, "", 0, 15, "reads `B`, but d_b .* was never written.*cudaMemcpy"),
    "partly copied": ("Vector(k * n", "Vector(k", 0, 15, "reads `B`, but d_b .* only partly written"),
    "beta reads C": ("beta = 0", "beta = 1", 0, 15, "reads `C`.*never written.*make beta 0"),
    "alpha on the device": ("&alpha, d_a", "d_b, d_a", 7, 15, "`alpha` points to d_b.*POINTER_MODE_DEVICE"),
    "alpha on the host": (SET_B, f"{SET_B} cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);", 13, 15, "host pointer for `alpha`.*POINTER_MODE_HOST"),
    "null beta": ("&beta, d_c", "0, d_c", 7, 15, "`beta` is a null pointer.*&beta"),
    "swapped copy": ("b, 1, d_b, 1", "d_b, 1, b, 1", 0, 14, "host pointer for `y`.*source comes first"),
    "count in bytes": ("Vector(k * n", "Vector(sizeof b", 0, 14, "needs 48 elements of 4 bytes.*only 12"),
}  # fmt: skip


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_is_reported_on_its_line(run, device, name):
    old, new, status, line, words = BUGS[name]
    text = changed(MATMUL, old, new)
    ran = run(changed(text, "cublasDestroy(handle);\n", ""), device)
    assert ran.out.startswith(f"{status} 0\n")
    assert_only_error(ran.error, line, words)


MORE_BUGS = {
    "increment": ("cublasSaxpy(h, 33, &one, x, 2, x, 1);", "end of `x`: it needs 65.*incx = 2"),
    "one element": ("cublasSaxpy(h, 4, &one, x, 1, x + 8, 0);", "several results to one element"),
    "result on the device": ("cublasSnrm2(h, 4, x, 1, x + 8);", "`result` points to x"),
    "gemv": ("cublasSgemv(h, N, 4, 2, &one, x, 2, x, 1, &one, x + 32, 1);", "lda is 2.*CUBLAS_OP_T"),
    "table on the host": ("float* t[] = {x}; cublasSgemmBatched(h, N, N, 1, 1, 1, &one, t, 1, t, 1, &one, t, 1, 1);", "host pointer for `Aarray`.*array of pointers"),
    "host pointer in a table": ("float** t; cudaMallocManaged(&t, 16); t[0] = x; t[1] = host; cublasSgemmBatched(h, N, N, 1, 1, 1, &one, t, 1, t, 1, &one, t, 1, 2);", r"host pointer for `Aarray\[1\]`"),
    "unfilled table": ("float** t; cudaMalloc(&t, 8); cublasSgemmBatched(h, N, N, 1, 1, 1, &one, t, 1, t, 1, &one, t, 1, 1);", "`Aarray`.*never written"),
    "long stride": ("cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, x, 2, 32, x, 2, 0, &one, x + 8, 2, 4, 3);", "needs 68 .*3 matrices, strideA = 32"),
    "short stride": ("cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, x, 2, 4, x, 2, 0, &one, x + 32, 2, 2, 3);", "several results.*strideC = 2"),
    "compute type": ("cublasGemmEx(h, N, N, 1, 1, 1, &one, x, CUDA_R_32F, 1, x, CUDA_R_32F, 1, &one, x + 8, CUDA_R_32F, 1, CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT);", "take CUBLAS_COMPUTE_32F"),
    "unwritten halves": ("half* y; cudaMalloc(&y, 64); half a = 1.f; cublasHgemm(h, N, N, 2, 2, 2, &a, y, 2, y, 2, &a, y + 8, 2);", "reads `A`.*never written"),
    "managed, with no wait": ("float* y; cudaMallocManaged(&y, 8); cublasScopy(h, 2, x, 1, y, 1); return y[1] != 1;", "cublasScopy on line 4 may still be writing"),
    "a wait in a capture": ("cudaStream_t s; cudaStreamCreate(&s); cublasSetStream(h, s); cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); cublasSasum(h, 2, x, 1, &one);", "cublasSasum is called during the capture"),
}  # fmt: skip


@pytest.mark.parametrize("name", MORE_BUGS)
def test_a_bug_in_another_routine(run, name):
    body, words = MORE_BUGS[name]
    assert_only_error(run(with_blas(body)).error, 4, words)


def test_a_handle_in_the_wrong_stream(run, device):
    text = changed(STREAMS, "<<<1, 8, 0, s.stream>>>", "<<<1, 8>>>")
    error = run(text, device).error
    assert re.search("line 21: error: cublasSasum in stream 1 reads .* fill on line 20", str(error))


def test_a_product_in_place_gets_a_warning(run):
    ran = run(with_blas("cublasSgemm(h, N, N, 2, 2, 2, &one, x, 2, x + 8, 2, &zero, x, 2);"))
    assert ran.error is None
    assert "line 4: warning: cublasSgemm writes `C` while it reads `A`" in ran.notes


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("cublasSdot(h, 4, x, 1, x, 1, x + 32);", "`result` is in device memory"),
        ("cublasSgemv(h, N, 1, 4, &one, x, 1, x, 0, &zero, x + 32, 1);", "incx is 0"),
    ],
)
def test_what_cublas_may_tolerate_gets_a_warning(run, call, words):
    ran = run(with_blas(f'{call} cublasSasum(h, 1, x + 32, 1, &one); printf("%g", one);'))
    assert (ran.error, ran.out) == (None, "4\n")
    assert f"line 4: warning: {words}" in ran.notes


def test_a_factor_of_zero_leaves_its_operand_unread(run, device):
    body = """float* y; cudaMalloc(&y, 64);
        cublasSgemv(h, N, 4, 2, &one, x, 4, x, 1, &zero, y, 1);
        cublasSgeam(h, CUBLAS_OP_T, N, 2, 2, &one, x, 2, &zero, nullptr, 2, y + 4, 2);
        cublasSgemm(h, N, N, 2, 2, 2, &zero, y + 12, 2, y + 12, 2, &zero, y + 8, 2);
        cublasSasum(h, 12, y, 1, &one); printf("%g", one);"""
    ran = run(with_blas(body), device)
    assert (ran.error, ran.out) == (None, "12\n")


@pytest.mark.parametrize(
    ("mode", "card", "is_rounded"),
    [("DEFAULT", "sm_80", False), ("TF32_TENSOR_OP", "sm_80", True), ("TF32_TENSOR_OP", "sm_75", False)],
)  # fmt: skip
def test_tf32_is_used_only_if_asked_for(run, device, mode, card, is_rounded):
    body = f"""const int n = 256; float* m; cudaMallocManaged(&m, 8 * n * n);
        for (int i = 0; i < n; i++) m[i * n + i] = 1.0001f;
        cublasSetMathMode(h, CUBLAS_{mode}_MATH);
        cublasSgemm(h, N, N, n, n, n, &one, m, n, m, n, &zero, m + n * n, n);
        cudaDeviceSynchronize(); printf("%.4f", m[n * n]);"""
    if device == "cuda":
        is_rounded = mode != "DEFAULT" and torch.cuda.get_device_capability() >= (8, 0)
    torch.set_float32_matmul_precision("medium")
    try:
        ran = run(with_blas(body), device, [f"-arch={card}"])
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert (ran.error, ran.out) == (None, "1.0000\n" if is_rounded else "1.0002\n")


def test_events_time_a_call(run, device):
    body = """cudaEvent_t a, b; cudaEventCreate(&a); cudaEventCreate(&b); cudaEventRecord(a);
        cublasSscal(h, 64, &one, x, 1);
        cudaEventRecord(b); cudaEventSynchronize(b); cudaEventElapsedTime(&one, a, b); printf("%g", one);"""
    ran = run(with_blas(body), device)
    assert float(ran.out) > 0.001
    assert ("--nvcc" if device == "cuda" else "an ideal kernel") in ran.notes


RANDOM_BUGS = {
    "odd count": ("x, n, 10", "x, n - 1, 10", 26, "299,999 numbers, and needs an even count"),
    "count in bytes": ("Uniform(generator, x, n)", "Uniform(generator, x, 4 * n)", 24, "needs 1,200,000 elements.*only 300,000"),
    "host pointer": ("Uniform(generator, x, n)", "Uniform(generator, on_host, 4)", 24, "host pointer.*curandCreateGeneratorHost"),
    "device pointer": ("on_host, 4);", "x, 4);", 38, "is given device memory"),
    "destroyed": ("curandCreateGeneratorHost(&generator, type);", "curandGenerateSeeds(generator); break;", 37, "generator does not exist"),
}  # fmt: skip


@pytest.mark.parametrize("name", RANDOM_BUGS)
def test_a_bug_with_random_numbers(run, name):
    old, new, line, words = RANDOM_BUGS[name]
    assert_only_error(run(changed(RANDOM, old, new)).error, line, words)


def test_a_generator_with_other_numbers_gets_one_note(run):
    ran = run(changed(RANDOM, "PSEUDO_DEFAULT", "PSEUDO_MRG32K3A"))
    assert ran.error is None
    assert ran.notes.count("are not those that cuRAND gives") == 1


@pytest.mark.parametrize(
    ("text", "old", "new", "words"),
    [
        (MATMUL, "#include <cublas_v2.h>", "", "Add `#include <cublas_v2.h>`"),
        (RANDOM, "#include <curand.h>", "", "Add `#include <curand.h>`"),
        (MATMUL, "cublasSgemm", "cublasSGemm", "Did you mean `cublasSgemm`"),
        (MATMUL, "&alpha", "alpha", "line 15.*cannot convert 'float' to 'const float\\*'"),
        (MATMUL, "d_a, m, d_b", "da, m, d_b", "line 15.*'da' was not declared"),
    ],
    ids=["cublas_v2.h", "curand.h", "spelling", "alpha", "variable"],
)
def test_a_slip_is_a_compile_error_and_no_reason_for_nvcc(run, text, old, new, words):
    error = run(changed(text, old, new)).error
    assert isinstance(error, wb.CompileError)
    assert re.search(words, str(error), re.DOTALL), error


# By the words that name it: a header, and statements that print 0 on a GPU.
LEFT_TO_NVCC = {
    "cuBLAS's cublasCscal": ("cublas_v2.h", "cuComplex z = {1, 0}; int s = cublasCscal(h, 2, &z, (cuComplex*)x, 1);"),
    "cublasLt": ("cublasLt.h", "cublasLtHandle_t lt; int s = cublasLtCreate(&lt);"),
    "cublasXt": ("cublasXt.h", "cublasXtHandle_t xt; int s = cublasXtCreate(&xt);"),
    "cuSOLVER": ("cusolverDn.h", "cusolverDnHandle_t solver; int s = cusolverDnCreate(&solver);"),
    "cuFFT": ("cufft.h", "cufftHandle plan; int s = cufftPlan1d(&plan, 8, CUFFT_C2C, 1);"),
    "cuSPARSE": ("cusparse.h", "cusparseHandle_t sparse; int s = cusparseCreate(&sparse);"),
    "cuRAND's CURAND_RNG_QUASI_SOBOL32": ("curand.h", "curandGenerator_t g; int s = curandCreateGenerator(&g, CURAND_RNG_QUASI_SOBOL32);"),
    "cuRAND's curandGeneratePoisson": ("curand.h", "curandGenerator_t g; curandCreateGenerator(&g, CURAND_RNG_PSEUDO_DEFAULT); int s = curandGeneratePoisson(g, (unsigned*)x, 4, 2);"),
    "cuRAND's curandGetVersion": ("curand_kernel.h", "int version, s = curandGetVersion(&version);"),
    "several GPUs (cudaMemcpyPeer)": ("cuda_runtime.h", "int s = cudaMemcpyPeer(x, 0, x + 8, 0, 4);"),
}  # fmt: skip


def left_to_nvcc(name):
    header, body = LEFT_TO_NVCC[name]
    return with_blas(f'{body} printf("%d", s);', ("cstdio", "cublas_v2.h", header))


@pytest.mark.parametrize("name", LEFT_TO_NVCC)
def test_the_rest_is_refused_by_name(run, no_gpu, name):
    assert f"uses {name}, so it needs nvcc and a real GPU" in str(run(left_to_nvcc(name)).error)


@pytest.mark.real_gpu
@pytest.mark.gpu
@needs_nvcc
@pytest.mark.parametrize("name", LEFT_TO_NVCC)
def test_the_rest_goes_to_nvcc(run, name):
    ran = run(left_to_nvcc(name), "cuda")
    assert (ran.error, ran.out) == (None, "0\n")
    assert f"uses {name}, so nvcc builds it" in ran.notes


def test_a_handle_in_a_kernels_parameter_is_left_to_nvcc(run, no_gpu):
    kernel = "struct Layer { cublasHandle_t handle; };\n__global__ void k(Layer layer) {}\nint main"
    error = run(changed(MATMUL, "int main", kernel)).error
    assert "uses cuBLAS in device code or in a kernel's parameters, so it needs nvcc" in str(error)


def test_an_extension_leaves_cublas_to_nvcc(no_gpu):
    source = (
        "#include <cublas_v2.h>\nvoid make(torch::Tensor x) { cublasHandle_t h; cublasCreate(&h); }"
    )
    with pytest.raises(wb.WorkbenchError, match=r"uses cuBLAS, so it needs nvcc"):
        wb.load_inline("blas", "void make(torch::Tensor x);", source, functions=["make"])
