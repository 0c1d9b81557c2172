"""Where a kernel runs: on which backend, with its memory on which device, as which card."""

import tomllib
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, Self

from workbench.core.rates import Rates

CARD_FOLDER = Path(__file__).parent / "cards"
_COMMON = CARD_FOLDER / "common.toml"


class Device(NamedTuple):
    """Where memory is. `kind` and `number` are a `torch.device`'s type and index."""

    kind: str
    number: int = 0

    @property
    def is_gpu(self) -> bool:
        return self.kind == "cuda"

    def __str__(self) -> str:
        return f"cuda:{self.number}" if self.is_gpu else "the CPU"


CPU = Device("cpu")


@dataclass(frozen=True, kw_only=True)
class Card:
    """The limits of one model of GPU."""

    name: str
    capability: int
    multiprocessors: int
    threads_per_sm: int
    blocks_per_sm: int
    registers_per_sm: int
    shared_per_sm: int
    shared_per_block: int
    shared_reserved_per_block: int
    l2_bytes: int

    @classmethod
    def from_attributes(cls, read: Callable[[str], int], /, **others: Any) -> Self:
        """`read` takes the driver's name for an attribute, without CU_DEVICE_ATTRIBUTE_."""
        return cls(
            capability=10 * read("COMPUTE_CAPABILITY_MAJOR") + read("COMPUTE_CAPABILITY_MINOR"),
            multiprocessors=read("MULTIPROCESSOR_COUNT"),
            threads_per_sm=read("MAX_THREADS_PER_MULTIPROCESSOR"),
            blocks_per_sm=read("MAX_BLOCKS_PER_MULTIPROCESSOR"),
            registers_per_sm=read("MAX_REGISTERS_PER_MULTIPROCESSOR"),
            shared_per_sm=read("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"),
            shared_per_block=read("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            shared_reserved_per_block=read("RESERVED_SHARED_MEMORY_PER_BLOCK"),
            l2_bytes=read("L2_CACHE_SIZE"),
            **others,
        )


@dataclass(frozen=True, kw_only=True)
class PublishedCard(Card):
    """A card from a file: one of those in cards/, or one that `workbench calibrate` wrote.

    `bytes_per_second` and `flops` are its peaks, which no kernel can pass.
    """

    memory_bytes: int
    bytes_per_second: float
    flops: float
    rates: Rates = field(repr=False)
    attributes: Mapping[str, int] = field(compare=False, repr=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Rates that are not measured are carried over from the H100's."""
        common, data = (tomllib.loads(one.read_text("utf-8-sig")) for one in (_COMMON, path))
        attributes, rates = common | data.pop("attributes"), data.pop("rates")
        if rates.pop("is_measured"):
            data["rates"] = Rates(is_measured=True, **rates)
        else:
            like = cls.load(CARD_FOLDER / "H100.toml")
            sms = attributes["MULTIPROCESSOR_COUNT"] / like.multiprocessors
            memory = data["bytes_per_second"] / like.bytes_per_second
            clock_hz = 1e3 * attributes["CLOCK_RATE"]
            data["rates"] = like.rates.carried_over(clock_hz, sms, memory, **rates)
        return cls.from_attributes(attributes.__getitem__, attributes=attributes, **data)


class Backend(Enum):
    SIMULATOR = auto()
    GPU = auto()


@dataclass(frozen=True)
class Target:
    """The simulator's `device` is a GPU when it simulates a launch on CUDA tensors."""

    backend: Backend
    device: Device
    card: Card

    @property
    def is_simulated(self) -> bool:
        return self.backend is Backend.SIMULATOR


# In the order of their compute capability.
CARDS = {
    name: PublishedCard.load(CARD_FOLDER / f"{name}.toml") for name in ("T4", "A100", "L4", "H100")
}
# Simulated where there is no GPU and no other was chosen, and for every exercise.
SIMULATED_CARD = CARDS["T4"]
SIMULATED = Target(Backend.SIMULATOR, CPU, SIMULATED_CARD)
# What `wb.options(target=...)` has chosen.
CHOSEN_CARD: ContextVar[PublishedCard | None] = ContextVar("chosen_card", default=None)
