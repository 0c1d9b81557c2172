"""How analyses watch a simulated launch without being part of the simulator."""

from collections.abc import Sequence

from workbench.backends.interpreter.flow import BasicBlock, Routine
from workbench.backends.interpreter.session import Session
from workbench.backends.interpreter.state import Batch, Group, InstructionObserver
from workbench.backends.interpreter.values import Value


class Observer(InstructionObserver):
    """Override what you need. Arrays passed in never change, so they may be kept for later."""

    def on_launch(self, session: Session, routines: Sequence[Routine]) -> None:
        """The arguments are in place. `routines` is the kernel and all that it can call."""

    def on_batch(self, batch: Batch) -> None:
        """A batch is about to start."""

    def on_instructions(self, group: Group, block: BasicBlock) -> None:
        """The group is about to run a basic block."""

    def on_divergence(self, group: Group, block: BasicBlock, choice: Value) -> None:
        """The group's lanes choose different successors of a basic block."""

    def on_batch_end(self, batch: Batch) -> None:
        """Every thread of the batch has ended, or the batch goes no further."""

    def on_launch_end(self) -> None:
        """The launch has ended. Defects can still be added to the session's tallies."""
