"""nvJitLink: assembles PTX that was changed after NVRTC, and links. This needs no GPU."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, NamedTuple

from workbench.core.cache import cache_key
from workbench.core.errors import SetupError
from workbench.toolkit.discovery import find_device_runtime, find_toolkit
from workbench.toolkit.nvrtc import PTXAS_OPTIONS, Output, cached_output, compiler_key


class AssemblerOptions(NamedTuple):
    """How the assembler is to work. None of it changes what the code computes."""

    is_optimised: bool = True
    most_registers: int | None = None


def link(ptx: str, library: bytes, architecture: int, tuning: AssemblerOptions) -> Output:
    """`library` is a relocatable cubin. Raises SetupError if nvJitLink is missing or too old."""
    name = f"{architecture}a" if f".target sm_{architecture}a" in ptx else architecture
    options = [f"-arch=sm_{name}", *PTXAS_OPTIONS]
    options += [f"-maxrregcount={tuning.most_registers}"] if tuning.most_registers else []
    options += [] if tuning.is_optimised else ["-Xptxas=-O0"]
    options.append("-no-cache")  # The driver's own cache would drop the assembler's report.
    key = cache_key(compiler_key(), "linked", options, ptx, sha256(library).hexdigest())
    return cached_output(key, lambda: _run_linker({"PTX": ptx.encode(), "CUBIN": library}, options))


def link_with_device_runtime(cubin: bytes, architecture: int) -> bytes:
    library = find_device_runtime()
    if library is None:
        raise SetupError(
            "A launch from a kernel (dynamic parallelism) needs libcudadevrt.a, and there is none "
            f"for CUDA {find_toolkit().version[0]}. Install the CUDA Toolkit and set CUDA_HOME."
        )
    inputs = {"CUBIN": cubin, "LIBRARY": library.read_bytes()}
    return _run_linker(inputs, [f"-arch=sm_{architecture}"]).cubin


def _run_linker(inputs: dict[str, bytes], options: list[str]) -> Output:
    try:
        from cuda.bindings import nvjitlink

        handle = nvjitlink.create(len(options), options)
    except Exception as error:  # Its own error class cannot be named until it has loaded.
        raise SetupError(f"nvJitLink could not be started ({str(error).strip()})") from error

    def fetch(get_size: Callable[[Any], int], get: Callable[[Any, bytearray], None]) -> bytes:
        buffer = bytearray(get_size(handle))
        if buffer:
            get(handle, buffer)
        return bytes(buffer)

    try:
        for kind, data in inputs.items():
            nvjitlink.add_data(
                handle, getattr(nvjitlink.InputType, kind), data, len(data), "kernel"
            )
        nvjitlink.complete(handle)
        cubin = fetch(nvjitlink.get_linked_cubin_size, nvjitlink.get_linked_cubin)
        log = fetch(nvjitlink.get_info_log_size, nvjitlink.get_info_log)
        return Output(log.decode(errors="replace"), cubin=cubin)
    except nvjitlink.nvJitLinkError as error:
        log = fetch(nvjitlink.get_error_log_size, nvjitlink.get_error_log)
        reason = log.decode(errors="replace").strip("\0 \n").partition("\n")[0] or error
        raise SetupError(f"nvJitLink could not assemble it ({reason})") from error
    finally:
        nvjitlink.destroy(handle)
