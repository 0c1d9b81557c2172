"""The CUDA runtime's functions. Importing a file enters its own in the table."""

from workbench.bridge.calls import allocating, copying, errors, launching, queries, streams, symbols  # noqa: F401
from workbench.bridge.calls.table import serve

__all__ = ["serve"]
