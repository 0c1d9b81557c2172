"""Which of the published cards is simulated, and how a learner names one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.core.errors import CompileError, UsageError
from workbench.core.target import CARDS, CHOSEN_CARD, Card, PublishedCard
from workbench.core.wording import describe, listing

_NOT_POSITIVE = ("name", "rates", "attributes", "is_measured", "shared_reserved_per_block")


class NeedsNewerCard(CompileError):
    """The source uses something that `card` is the oldest to have.

    `remaining` is the error that it still has there, if any.
    """

    card: PublishedCard
    remaining: CompileError | None


def card_named(name: object) -> PublishedCard:
    if isinstance(name, str) and (card := CARDS.get(name.strip().upper())):
        return card
    if isinstance(name, str | Path) and Path(name).suffix == ".toml":
        return _card_in(Path(name))
    names = listing((f'"{known}"' for known in CARDS), "or")
    raise UsageError(f"The target is the card to simulate: {names}. It was {describe(name)}.")


def _card_in(path: Path) -> PublishedCard:
    try:
        card = PublishedCard.load(path)
        if not (isinstance(card.name, str) and card.name):
            raise ValueError("name must be some text")
        for name, value in (vars(card) | vars(card.rates)).items():
            is_figure = name not in _NOT_POSITIVE
            if is_figure and not (isinstance(value, int | float) and 0 < value < math.inf):
                raise ValueError(f"{name} must be a number above 0")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UsageError(
            f"{path} could not be read as a card's file: {cause}. `workbench calibrate` writes one."
        ) from None
    return card


def rated_card(card: Card) -> PublishedCard:
    """The card that estimates are for. A real GPU's has no rates, so the nearest stands in."""
    return card if isinstance(card, PublishedCard) else card_of_capability(card.capability)


def card_of_capability(capability: int) -> PublishedCard:
    """The oldest card that has all of this compute capability, or else the newest."""
    cards = list(CARDS.values())
    return next((card for card in cards if card.capability >= capability), cards[-1])


def card_with_shared(nbytes: int, least: Card) -> PublishedCard | None:
    """The oldest card, no older than `least`, where a block can have this much shared memory."""
    newer = (card for card in CARDS.values() if card.capability >= least.capability)
    return next((card for card in newer if card.shared_per_block >= nbytes), None)


def with_article(name: str) -> str:
    """For a published card, whose name is read letter by letter: "a T4", but "an L4"."""
    return f"{'an' if name[0] in 'AEFHILMNORSX' else 'a'} {name}"


@contextmanager
def choosing(card: PublishedCard | None) -> Iterator[None]:
    """None leaves the choice as it is."""
    token = CHOSEN_CARD.set(card or CHOSEN_CARD.get())
    try:
        yield
    finally:
        CHOSEN_CARD.reset(token)


def estimate_for(card: PublishedCard) -> str:
    """The label that goes with every estimated time."""
    subject = with_article(card.name)
    return f"ESTIMATE for {subject}{'' if card.rates.is_measured else ', not checked on one'}"
