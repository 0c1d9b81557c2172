"""Compiles a program with nvcc for our runtime, keeping its PTX, so that it can still be checked.

Thrust, CUB and `__device__` lambdas make their kernels from the types of host code, so only a
compiler that sees both sides can tell which kernels there are.
"""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from workbench.core.cache import cache_key, cached_text
from workbench.core.errors import CompileError
from workbench.core.progress import Progress
from workbench.core.signatures import Signature
from workbench.core.type_records import to_record
from workbench.frontends.cuda.builds import declared_variables
from workbench.frontends.cuda.failures import error_from
from workbench.frontends.cuda.includes import ResolvedFile
from workbench.frontends.cuda.unit import Unit
from workbench.hostcode.building import messages, renames, toolchain
from workbench.hostcode.building.edits import Edit
from workbench.hostcode.building.host_compiler import including, tools_key
from workbench.hostcode.building.library_headers import library_headers
from workbench.hostcode.building.nvcc_discovery import Nvcc
from workbench.hostcode.building.nvcc_messages import nvcc_errors, without_versions
from workbench.hostcode.building.options import BuildOptions
from workbench.hostcode.building.texts import Texts, implied_cuda_headers
from workbench.hostcode.building.toolchain import HOST_FOLDER
from workbench.ptx.code import KERNEL
from workbench.ptx.debug_info import DebugInfo
from workbench.ptx.dwarf import debug_sections
from workbench.ptx.mangling import is_library_kernel, qualified_name, stable_symbol
from workbench.ptx.pruning import with_only_kernels
from workbench.toolkit.discovery import find_toolkit
from workbench.toolkit.jobs import architecture_name
from workbench.toolkit.nvrtc import PTXAS_OPTIONS

# Our own headers stand in for these.
_REPLACED_HEADERS = re.compile(r"nvtx3/.*|(conio|cuda_profiler_api|nvToolsExt|cublas_v2|curand)\.h")
_COMMON_FLAGS = (
    "--extended-lambda",
    "--expt-relaxed-constexpr",
    "-allow-unsupported-compiler",
    "-Wno-deprecated-gpu-targets",
    "-Wno-deprecated-declarations",
    "-DCCCL_DISABLE_NVTX",
    "-DNVTX_DISABLE",
)
_HOST_FLAGS = ("-fPIC", "-pthread", "-gdwarf-4", "-g1")
_OWN_PATH = re.compile(r'(?:(?<=[\s"])|^)(?:[^\s"]*/)?(\d+/[\w.-]+)(?=[\s"(]|$)', re.MULTILINE)
_FILE_DIRECTIVE = re.compile(r"^\s*\.file\b.*", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class NvccOutput:
    """The object and the cubin are in base64, and the signatures and variables are records.

    `log` is the compiler's, and `report` the assembler's. Paths are those of the unit.
    """

    log: str
    host_object: str
    ptx: str
    cubin: str
    report: str
    unoptimised_ptx: str
    signatures: Any
    variables: Any


def nvcc_texts(unit: Unit) -> Texts:
    def edits(file: ResolvedFile) -> Iterator[Edit]:
        for tokens in (file.lexed.code, *file.lexed.directives):
            yield from renames.rename_edits(tokens, [renames.copy_with_sizes])
        for include in file.includes:
            if _REPLACED_HEADERS.fullmatch(include.header) and not include.local_path:
                yield Edit(include.tokens[0].start, include.tokens[-1].end, "")

    return Texts(unit, edits)


class NvccCompilation:
    """`paths` are the files to compile, in order. `optimising` is for the host's compiler."""

    def __init__(
        self,
        nvcc: Nvcc,
        texts: Texts,
        paths: Sequence[str],
        options: BuildOptions,
        capability: int,
        optimising: Sequence[str],
    ) -> None:
        self._texts, self.capability = texts, capability
        self.architecture = nvcc.architecture_for(capability)
        headers = *implied_cuda_headers(texts.unit), *library_headers(texts.unit)
        self._root = including("workbench_nvcc.h", *headers, *paths)
        name = architecture_name(self.architecture, [texts.code])
        compiler = toolchain.require_compiler()
        start = [nvcc.path, f"-ccbin={compiler}", *_COMMON_FLAGS]
        host = [*_HOST_FLAGS, *texts.plain_name_flags, *optimising, *options.host]
        # nvcc passes macros and the standard on by itself.
        host = [flag for flag in host if not re.match(r"-[DU](?!_FORTIFY)|-std=", flag)]
        device = [flag for flag in options.device.nvrtc if "device-int128" not in flag]
        source = [*start, f"-arch=compute_{name}", *device, *_include_flags(), "program.cu"]
        source += [f"-Xcompiler={flag}" for flag in host]
        self._compiling = [
            [*source, "-lineinfo", "-c", "--keep"],
            # Only this build has the types and names of the kernels' parameters.
            [*source, "-G", "-ptx", "-w", "-o", "unoptimised.ptx"],
        ]
        self._assembling = [*start, f"-arch=sm_{name}", *PTXAS_OPTIONS, "-cubin", "program.ptx"]
        tools = toolchain.identity(nvcc.path), nvcc.version, tools_key(compiler)
        inputs = self._compiling, self._assembling, self._root, texts.contents
        self.key = cache_key(tools, inputs, [field.name for field in fields(NvccOutput)])

    def run(self) -> NvccOutput:
        """Raises CompileError."""
        text = cached_text(self.key, lambda: json.dumps(asdict(self._compile())), is_counted=True)
        return NvccOutput(**json.loads(text))

    def _compile(self) -> NvccOutput:
        with toolchain.folder_with({**self._texts.contents, "program.cu": self._root}) as folder:
            try:
                with Progress("Compiling with nvcc") as progress:
                    log = toolchain.run_tools(self._compiling, folder, progress, False)
                    report = toolchain.run_tools([self._assembling], folder, progress, False)
            except toolchain.ToolFailed as failure:
                raise self._error(str(failure)) from None
            unoptimised = self._read_ptx(folder / "unoptimised.ptx")
            ptx = self._read_ptx(folder / "program.ptx")
            debug = DebugInfo(debug_sections(unoptimised))
            return NvccOutput(
                log=self._with_unit_paths(log),
                host_object=_encoded((folder / "program.o").read_bytes()),
                ptx=ptx,
                cubin=_encoded((folder / "program.cubin").read_bytes()),
                report=report,
                # The libraries' kernels are nearly all of it, and are never run unoptimised.
                unoptimised_ptx=with_only_kernels(
                    unoptimised, lambda symbol: not is_library_kernel(symbol)
                ),
                # Reading the debug information again would take longer than most runs.
                signatures=to_record([_signature(name, debug) for name in KERNEL.findall(ptx)]),
                variables=to_record(declared_variables(self._texts.unit, ptx, lambda: debug)),
            )

    def _read_ptx(self, path: Path) -> str:
        text = path.read_text(errors="replace")
        return _FILE_DIRECTIVE.sub(lambda found: self._with_unit_paths(found[0]), text)

    def _with_unit_paths(self, text: str) -> str:
        own = {written: path for path, written in self._texts.paths.items()}
        return _OWN_PATH.sub(lambda found: own.get(found[1], found[0]), text)

    def _error(self, log: str) -> CompileError:
        if errors := nvcc_errors(self._with_unit_paths(log), self._texts.unit):
            return error_from(errors)
        return messages.compile_error(log, self._texts)  # The host's compiler has failed.


def _include_flags() -> list[str]:
    """nvcc needs the runtime's headers of its own release, and the rest may be any."""
    toolkit = find_toolkit()
    first = filter(None, (".", HOST_FOLDER, toolkit.cccl_headers))
    last = (f"-Xcompiler=-idirafter{folder}" for folder in toolkit.include_folders)
    return [*(f"-I{folder}" for folder in first), *last]


def _signature(symbol: str, debug: DebugInfo) -> Signature:
    parameters = debug.parameters(stable := stable_symbol(symbol))
    return Signature(without_versions(qualified_name(symbol)), stable, tuple(parameters))


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
