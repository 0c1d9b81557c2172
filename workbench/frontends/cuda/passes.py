"""Runs NVRTC on a unit until its device code compiles, changing its settings after each failure."""

import re
from dataclasses import dataclass

from workbench.frontends.cuda.splitter import HostPiece
from workbench.frontends.cuda.unit import Unit
from workbench.frontends.diagnostics import LogEntry, read_errors
from workbench.toolkit.jobs import NvrtcFailure, NvrtcJob
from workbench.toolkit.nvrtc import Output

_MACROS_PATH = "/workbench/options.h"
_HALF_HEADER = "cuda_fp16.h"
_MOST_PASSES = 12


@dataclass
class PassSettings:
    """What only the compiler's errors can decide. `set_aside` indexes the unit's host pieces."""

    headers: list[str]
    set_aside: list[int]
    # A launch from a kernel needs this, and linking with the device runtime afterwards.
    is_relocatable: bool = False


class Compilation:
    def __init__(self, unit: Unit, capability: int, instance: str) -> None:
        self._unit, self._capability, self._instance = unit, capability, instance
        certain = [index for index, piece in enumerate(unit.split.host) if piece.certain]
        self.settings = PassSettings(unit.implied_headers(instance), certain)
        self.failed_logs: list[str] = []

    @property
    def set_aside(self) -> list[HostPiece]:
        return [self._unit.split.host[index] for index in sorted(self.settings.set_aside)]

    def job(self) -> NvrtcJob:
        flags, linkage = self._unit.flags, ["-rdc=true"] if self.settings.is_relocatable else []
        return NvrtcJob(
            files={**self._unit.texts(self.set_aside), _MACROS_PATH: flags.macro_header},
            options=(*flags.for_nvrtc, *linkage),
            headers=(*self.settings.headers, _MACROS_PATH, *self._unit.helper_paths),
            capability=self._capability,
            instance=self._instance,
        )

    def run(self) -> Output:
        """Raises NvrtcFailure."""
        for _ in range(_MOST_PASSES - 1):
            try:
                return self.job().optimised(may_skip_cubin=True)
            except NvrtcFailure as failure:
                self.failed_logs.append(failure.log)
                if not self._adjust(failure.log):
                    raise
        return self.job().optimised(may_skip_cubin=True)

    def _adjust(self, log: str) -> bool:
        """Returns whether a setting changed, so that another pass may do better."""
        settings, errors = self.settings, read_errors(log, self._unit.sources)
        if _HALF_HEADER not in settings.headers and _lacks_half(self._unit, errors):
            settings.headers.append(_HALF_HEADER)
            return True
        errors = [found for found in errors if "static assertion" not in found.message]
        blamed = [
            index
            for index, piece in enumerate(self._unit.split.host)
            if index not in settings.set_aside and _is_blamed(piece, errors)
        ]
        settings.set_aside += blamed
        launches = any("device-side kernel launch" in found.message for found in errors)
        if launches and not blamed and not settings.is_relocatable:
            settings.is_relocatable = True
            return True
        return bool(blamed)


def _lacks_half(unit: Unit, errors: list[LogEntry]) -> bool:
    """Only the compiler can tell the type `half` from a learner's variable of that name."""
    code = " ".join(token.text for file in unit.files for token in file.lexed.code)
    # It reads `f(int (&to)[4], half* p)` as an expression, and then misses only `to`.
    names = ["half", *re.findall(r"\( [&*] (\w+) \) \[(?=[^;{]*\bhalf\b)", code)]
    messages = {found.message for found in errors}
    return any(f'identifier "{name}" is undefined' in messages for name in names)


def _is_blamed(piece: HostPiece, errors: list[LogEntry]) -> bool:
    first, last = (piece.file.source.position(piece.tokens[end].start)[0] for end in (0, -1))
    lines = (found.line or 0 for found in errors if found.path == piece.file.path)
    return any(first <= line <= last for line in lines)
