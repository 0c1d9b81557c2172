"""Checks a call's arguments against a kernel's signature, and finds where they live."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.core.buffers import Buffer, Packed, buffers_in
from workbench.core.errors import LaunchError
from workbench.core.signatures import Signature
from workbench.core.wording import count, listing
from workbench.runtime.packing import Mismatch, pack


@dataclass(frozen=True)
class Arguments:
    packed: list[Packed]
    buffers: list[Buffer]


def bind(signature: Signature, values: tuple[Any, ...]) -> Arguments:
    parameters = signature.parameters
    if len(values) != len(parameters):
        raise wrong_count(str(signature), [parameter.name for parameter in parameters], len(values))
    packed = []
    for position, (parameter, value) in enumerate(zip(parameters, values, strict=True), 1):
        try:
            packed.append(pack(parameter.type, value, parameter.name))
        except Mismatch as mismatch:
            raise LaunchError(f"{signature.name}, argument {position}: {mismatch}") from None
    return on_one_device(signature.name, packed)


def wrong_count(subject: str, names: Sequence[str], given: int, advice: str = "") -> LaunchError:
    if not advice and given < len(names):
        advice = f" Nothing was given for {listing(f'`{name}`' for name in names[given:])}."
    return LaunchError(f"{subject} takes {count(len(names), 'argument')}, but got {given}.{advice}")


def on_one_device(kernel: str, packed: list[Packed]) -> Arguments:
    named = [(to.name, buffer) for argument in packed for to, buffer in buffers_in(argument)]
    for name, buffer in named:
        first_name, first = named[0]
        if buffer.gpu != first.gpu:
            raise LaunchError(
                f"{kernel}: all tensors must be on one device, but `{first_name}` is on "
                f"{first.place} and `{name}` is on {buffer.place}. Move them with .to(wb.device)."
            )
    return Arguments(packed, [buffer for _, buffer in named])
