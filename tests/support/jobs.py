"""A launch as the interpreter takes it, for tests of what lies below `wb.inspect`."""

from workbench.backends.interpreter.image import SimulationJob
from workbench.core.buffers import Buffer
from workbench.core.target import SIMULATED


def simulation_of(launch, *values, **settings):
    """The image, job and language that `examine` takes."""
    entry = launch._family.only
    job = SimulationJob(
        card=SIMULATED.card,
        signature=entry.signature,
        shape=launch._shape,
        arguments=entry.convention.bind(entry.signature, values).packed,
        host_bytes=Buffer.host_bytes,
        **{"timeout": 10.0, **settings},
    )
    return entry.compiled.simulated(entry.code(SIMULATED)), job, entry.compiled.language
