"""`wb.profile` names the limit, the line and the cause. Its estimates are for a T4 here."""

import pytest
import torch

import workbench as wb
from workbench.analysis.timing import scaling
from workbench.core.target import CARDS
from workbench.runtime import backend_choice

N = 2**20
INDEX = "    int i = blockIdx.x * blockDim.x + threadIdx.x;"


def profiled(*lines, block=256, grid=None, before="", target="T4", n=N):
    """The first of the lines is line 3."""
    head = f"{before}__global__ void k(const float* x, float* y, int n) {{"
    with wb.options(target=target):
        kernel = wb.compile("\n".join([head, INDEX, *lines, "}"])).k
        launch = kernel[grid or n // block, block]
        return wb.profile(launch, torch.rand(n), torch.zeros(n), n)


def polynomial(suffix, ctype="float"):
    step = f"for (int k = 0; k < 16; k++) v = 0.9{suffix} * v + 0.1{suffix};"
    return f"{ctype} v = x[i];", step, "y[i] = v;"


def transposed(padding):
    return (
        f"__shared__ float tile[32][{32 + padding}];",
        "int row = threadIdx.x / 32, column = threadIdx.x % 32; tile[row][column] = x[i];",
        "__syncthreads(); float sum = 0;",
        "for (int k = 0; k < 8; k++) sum += tile[column][(row + k) % 32];",
        "y[i] = sum;",
    )


CAUSES = {
    "a copy": (["y[i] = x[i];"], {}, "memory", 3, "fuse the kernel"),
    "a stride": (["float v = x[i * 33 % n];", "y[i] = v;"], {}, "memory", 3, "far apart"),
    "no f": (polynomial(""), {}, "double arithmetic", 4, "Line 4 is in double, because 0.9 and 0.1 have no f"),
    "doubles on purpose": (polynomial("", "double"), {}, "double arithmetic", 4, "Use float where"),
    "bank conflicts": (transposed(0), {"block": 1024}, "shared memory", 6, "32 times as many passes"),
    "one total": (["atomicAdd(y, x[i]);"], {}, "atomics", 3, "take turns"),
    "blocks of 8": (["y[i] = x[i];"], {"block": 8}, "latency", 3, "block of 8 threads"),
    "one block": (["for (; i < n; i += 256) y[i] = x[i];"], {"grid": 1}, "latency", 3, "1 block and the card has 40 SMs"),
    "a tiny launch": (["y[i] = x[i];"], {"n": 256}, "launching", None, "larger input"),
    "exponentials": (["float v = x[i];", "for (int k = 0; k < 64; k++) v = __sinf(v);", "y[i] = v;"], {}, "special functions", 4, "one small unit"),
    "one lane works": (["float v = x[i];", "if (i % 32 == 0) for (int k = 0; k < 512; k++) v = v * v + 0.1f;", "y[i] = v;"], {}, "float arithmetic", 4, "about 1 of a warp's 32"),
    "one lane loads": (["float v = 0;", "if (i % 32 == 0) for (int k = 0; k < 512; k++) v += x[k] * x[k + 512];", "y[i] = v;"], {}, "L1 cache", 4, "about 1 of a warp's 32"),
    "a named double": (["float v = x[i];", "for (int k = 0; k < 16; k++) v = M_PI * v * SCALE;", "y[i] = v;"], {"before": "#define M_PI 3.14\n#define SCALE 0.3\n"}, "double arithmetic", 6, "M_PI and SCALE are doubles"),
    "a total in global memory": (["for (int k = 0; k < 64; k++) y[i] += x[k];"], {}, "L2 cache", 3, "store it once"),
    "one thread of each block": (["__shared__ float s[256]; s[threadIdx.x] = x[i]; __syncthreads(); float v = 0;", "if (threadIdx.x == 0) for (int k = 0; k < 256; k++) v = v * 0.5f + s[k];", "if (threadIdx.x == 0) y[i] = v;"], {}, "latency", 4, "One thread does this"),
    "a grid far too large": (["if (i < n) y[i] = x[i];"], {"n": 2**16, "grid": 2**16}, "latency", None, "Launch only as many"),
    "a constant table": (["float v = 0;", "for (int k = 0; k < 16; k++) v += table[(i + 3 * k) % 256];", "y[i] = v;"], {"before": "__constant__ float table[256]; "}, "L1 cache", 4, "one address at a time"),
}  # fmt: skip


@pytest.mark.parametrize(("lines", "options", "limiter", "line", "said"), CAUSES.values(), ids=CAUSES)  # fmt: skip
def test_it_names_the_limit_the_line_and_the_cause(lines, options, limiter, line, said):
    profile = profiled(*lines, **options)
    assert (profile.limiter, profile.line) == (limiter, line)
    assert said in profile.advice
    assert next(iter(profile.shares)) == limiter
    assert all(0 < share <= 1 + 1e-9 for share in profile.shares.values())


@pytest.mark.parametrize("inlining", ["__forceinline__", "__noinline__"])
def test_a_helpers_line_is_shown_with_the_call_that_costs_most(inlining):
    helper = f"__device__ {inlining} float at(const float* x, int i) {{ return x[i]; }}\n"
    profile = profiled("float v = at(x, i * 33 % n);", "y[i] = v;", before=helper)
    assert profile.line == 1
    assert "comes from line 4:\n    4 | float v = at(x, i * 33 % n);" in repr(profile)
    assert "comes from" not in repr(profiled("y[i] = x[i];"))


def test_of_two_calls_of_a_helper_the_scattered_one_is_shown():
    helper = "__device__ float at(const float* x, int i) { return x[i]; }\n"
    profile = profiled("float v = at(x, i);", "v += at(x, i * 33 % n);", "y[i] = v;", before=helper)
    assert "comes from line 5:" in repr(profile)


def test_requests_of_one_lane_are_not_called_repeated_loads():
    assert "the same ones" not in profiled(*CAUSES["one lane loads"][0]).advice


def test_a_missing_f_is_not_blamed_where_the_variable_is_a_double():
    assert "no f" not in profiled(*polynomial("", "double")).advice


def test_a_missing_f_leads_even_where_memory_is_the_limit():
    profile = profiled("y[i] = x[i] * 1.8 + 32.0;")
    assert profile.limiter == "memory"
    assert profile.advice.startswith("Line 3 is in double, because 1.8 and 32.0 have no f.")


def test_the_fixes_that_it_advises_make_the_estimate_faster():
    assert profiled(*polynomial("")).seconds > 3 * profiled(*polynomial("f")).seconds
    conflicted, padded = (profiled(*transposed(padding), block=1024) for padding in (0, 1))
    assert conflicted.seconds > 3 * padded.seconds


@pytest.mark.parametrize("target", CARDS)
def test_no_card_is_estimated_past_its_limits(target):
    card, turns = CARDS[target], 256
    copy = profiled("y[i] = x[i];", target=target)
    assert 8 * N / copy.seconds < card.bytes_per_second
    chains = f"for (int k = 0; k < {turns}; k++) {{ a = a * a + 0.1f; b = b * b + 0.2f; }}"
    busy = profiled("float a = x[i], b = -a;", chains, "y[i] = a + b;", target=target)
    assert 0.5 * card.flops < 4 * turns * N / busy.seconds < card.flops


def test_work_in_blocks_that_were_not_sampled_still_counts():
    def seconds(turns):
        loop = f"if (blockIdx.x % 64 == 37) for (int k = 0; k < {turns}; k++) v = v * v + 0.1f;"
        return profiled("float v = x[i];", loop, "y[i] = v;").seconds

    assert seconds(65536) > 5 * seconds(16)


def test_a_loop_longer_than_the_sample_is_scaled_to_its_end():
    serial = "if (i == 0) for (int k = 0; k < n; k++) y[k] = x[k];"
    short, long = (profiled(serial, n=n).seconds for n in (2**12, 2**18))
    assert long / short == pytest.approx(64, rel=0.05)


def test_a_block_that_is_too_long_to_simulate_gets_no_time(monkeypatch):
    monkeypatch.setattr(backend_choice, "_MOST_FOR_AN_ESTIMATE", 1e6)
    monkeypatch.setattr(scaling, "_LONGEST_BLOCK", 1e6)
    long = "float v = x[i]; for (int k = 0; k < n; k++) v = v * v + 0.1f; y[i] = v;"
    with pytest.raises(wb.WorkbenchError, match="blocks would take too long"):
        profiled(long, grid=1, block=32, n=2**24)


def test_several_kernels_are_listed_and_the_worst_is_explained():
    kernels = wb.compile(
        f"__global__ void light(float* x) {{ {INDEX} x[i] += 1; }}\n"
        f"__global__ void heavy(float* x) {{ {INDEX}\n atomicAdd(x, 1.0f); }}"
    )

    def both(x):
        for kernel in (kernels.light, kernels.heavy, kernels.light):
            kernel[len(x) // 256, 256](x)
        return x.sum()

    x = torch.zeros(2**16)
    profile = wb.profile(both, x)
    assert (profile.limiter, profile.line) == ("atomics", 3)
    for shown in (" ".join(repr(profile).split()), profile._repr_html_()):
        assert all(text in shown for text in ("ESTIMATE", "line 3 of heavy", "light", "s sum"))
    assert not x.any()


def test_source_stays_text():
    profile = profiled("y[i] = x[i];  // <b>bold</b>")
    assert "<b>" in repr(profile) and "<b>" not in profile._repr_html_()


def test_a_kernel_with_a_bug_is_not_profiled():
    with pytest.raises(wb.KernelFault, match="out-of-bounds"):
        profiled("y[i + 1] = x[i];")


def test_wrong_use():
    with pytest.raises(wb.WorkbenchError, match="takes a function or a launch"):
        wb.profile(torch.ones(3))


@pytest.mark.gpu
def test_with_a_gpu_the_measured_time_stands_beside_the_estimate(elementwise):
    x = torch.ones(4096, device="cuda")
    profile = wb.profile(elementwise("if (i < n) y[i] = x[i]++;"), x)
    assert profile.measured_on == torch.cuda.get_device_name() and profile.measured_seconds > 0
    assert f"Measured on {profile.measured_on}" in repr(profile) and "ESTIMATE" in repr(profile)
    assert (x == 1).all() and "not timed" not in repr(profile)
    assert "not timed on your GPU" in repr(wb.profile(elementwise("y[i] = x[i];"), x.cpu()))


def test_an_endless_loop_is_named_as_one(monkeypatch):
    monkeypatch.setattr(backend_choice, "_MOST_FOR_AN_ESTIMATE", 1e6)
    with wb.options(timeout=0.3), pytest.raises(wb.KernelFault, match="timeout"):
        profiled("while (i < n) y[i] += 1;", grid=1, block=32)


def test_waiting_at_a_grids_barrier_is_not_counted_as_work():
    swap = "float v = x[i]; cooperative_groups::this_grid().sync(); y[i ^ 256] = v;"
    assert profiled(swap, grid=80, before="#include <cooperative_groups.h>\n").seconds < 20e-6


def test_a_large_product_of_torchs_is_priced_without_being_computed():
    card, n = CARDS["T4"], 4096
    with wb.options(target="T4"):
        profile = wb.profile(lambda a: a @ a, torch.ones(n, n, dtype=torch.half))
        assert wb.profile(lambda a: a.to_sparse() @ a, torch.eye(30)).seconds > 0
    assert (profile.limiter, profile.device) == ("tensor cores", card.name)
    assert 2 * n**3 / profile.seconds == pytest.approx(65e12, rel=0.01)


def test_where_doubles_are_fast_a_missing_f_is_blamed_for_the_conversions():
    profile = profiled(*polynomial(""), target="H100")
    assert profile.limiter == "conversions"
    assert profile.advice.startswith("Line 4 is in double") and "\n" not in profile.advice


def test_a_name_that_starts_with_double_is_not_the_type():
    assert "no f" in profiled("float doubled = x[i] * 1.8 + 32.0;", "y[i] = doubled;").advice


def test_a_pixels_three_colours_are_not_called_far_apart():
    profile = profiled("y[i] = x[3 * i] + x[3 * i + 1] + x[3 * i + 2];", grid=N // 1024)
    assert "far apart" not in profile.advice


def test_one_long_thread_is_not_blamed_on_starting_blocks():
    profile = profiled("if (i == 0) for (int k = 0; k < n; k++) y[k] = x[k];", n=2**18)
    assert (profile.limiter, profile.line) == ("latency", 3)
    assert "about 1 of the 1,024 blocks" in profile.advice


@pytest.mark.parametrize("turns", ["blockIdx.x", "gridDim.x - blockIdx.x"])
def test_unequal_blocks_cost_the_same_when_the_launch_is_cut_short(turns, monkeypatch):
    loop = f"for (int k = 0, turns = {turns}; k < turns; k++) v = v * v + 0.1f;"
    whole = profiled("float v = x[i];", loop, "y[i] = v;").seconds
    monkeypatch.setattr(backend_choice, "_MOST_FOR_AN_ESTIMATE", 1e6)
    cut = profiled("float v = x[i];", loop, "y[i] = v;").seconds
    assert cut == pytest.approx(whole, rel=0.3)


def test_a_cut_launch_that_its_sample_does_not_explain_gets_no_time(monkeypatch):
    monkeypatch.setattr(backend_choice, "_MOST_FOR_AN_ESTIMATE", 1e6)
    loop = "if (i < n / 16) for (int k = 0; k < 4096; k++) v = v * v + 0.1f;"
    with pytest.raises(wb.WorkbenchError, match="Try a smaller size"):
        profiled("float v = x[i];", loop, "y[i] = v;")


def test_a_kernel_after_a_launch_that_was_cut_short_gets_a_caveat_and_no_blame(monkeypatch):
    monkeypatch.setattr(backend_choice, "_MOST_FOR_AN_ESTIMATE", 1e4)
    kernels = wb.compile(
        f"__global__ void choose(int* bins) {{ {INDEX} bins[i] = i; }}\n"
        f"__global__ void tally(int* bins, int* counts) {{ {INDEX} atomicAdd(counts + bins[i], 1); }}"
    )

    def both(bins, counts):
        kernels.choose[len(bins) // 256, 256](bins)
        kernels.tally[len(bins) // 256, 256](bins, counts)

    profile = wb.profile(both, *torch.zeros(2, 2**24, dtype=torch.int32))
    assert any("unfinished data" in note for note in profile.notes)
    assert "take turns" not in profile.advice


def test_unseen_work_beside_a_kernel_is_left_out_and_named(elementwise):
    negate = elementwise("if (i < n) y[i] = -x[i];")

    def with_numpy(x):
        x.numpy()[:] += 1
        return negate(x)

    plain, mixed = (wb.profile(function, torch.rand(N)) for function in (negate, with_numpy))
    assert mixed.seconds == plain.seconds
    assert any("LEFT OUT" in note for note in mixed.notes) and not plain.notes


def test_torchs_products_are_priced_however_they_are_called():
    def inferred(a):
        with torch.inference_mode():
            return torch.nn.functional.linear(a, a)

    def trained(a):
        return torch.autograd.grad(a.requires_grad_() @ a, a, a)

    ways = [lambda a: a @ a, inferred, lambda a: a.clone().addmm_(a, a), trained]
    plain, *others = (wb.profile(way, torch.ones(1024, 1024)).seconds for way in ways)
    assert [seconds / plain for seconds in others] == pytest.approx([1, 1, 3], rel=0.25)


def test_a_sleep_is_said_to_be_left_out():
    assert "sleeps" in profiled("__nanosleep(1000); y[i] = x[i];", n=1024).notes[0]


@pytest.mark.gpu
def test_each_large_launch_on_a_gpus_tensors_is_simulated_in_its_own_copy():
    kernel = wb.compile(f"__global__ void k(float* x) {{ {INDEX} x[i] += 1; }}").k
    tensors = [torch.zeros(2**24, device=device) for device in ("cuda", "cuda", "cpu", "cuda")]

    def each():
        held = []
        for x in tensors:
            kernel[len(x) // 256, 256](x)
            held.append(bytearray(x.nbytes))  # So that the next copy is not at the same address.

    with wb.options(target="T4"):
        wb.profile(each)
    assert [x.cpu().unique().tolist() for x in tensors] == [[1]] * 4
