"""`workbench calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.exercises import exiting_on_errors
from workbench.core.errors import SetupError, UsageError
from workbench.core.files import write_atomically


def calibrate(
    file: Annotated[Path, typer.Argument(help="The card's file to write.")] = Path("card.toml"),
) -> None:
    """Measure this GPU into a card's file, so that any machine can estimate times for it."""
    from workbench.backends.targets import current_target
    from workbench.measure.calibration.card_files import card_file

    with exiting_on_errors(2):
        if file.suffix != ".toml":
            raise UsageError(f"A card's file must end in .toml, and {file} does not.")
        if file.exists():
            raise UsageError(f"{file} exists already. Name another file, or delete that one.")
    with exiting_on_errors(1):
        if (target := current_target()).is_simulated:
            raise SetupError("There is no GPU here to measure. `workbench doctor` says why.")
        print(f"Measuring {target.card.name}. Let nothing else use it meanwhile.", flush=True)
        text = card_file(target)
        try:
            write_atomically(file, text.encode())
        except OSError as error:
            raise SetupError(
                f"{file} could not be written ({error.strerror}). Save this yourself:\n\n{text}"
            ) from None
    print(f"Wrote {file}. To estimate for this card: with wb.options(target={str(file)!r}): ...")
