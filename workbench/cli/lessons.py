"""Copies the course to a learner's folder and starts JupyterLab on it."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from workbench.core.course import PACKAGE_FOLDER, course_folder, lesson_paths, notebook_paths
from workbench.core.errors import SetupError
from workbench.core.files import write_atomically


def copy_course(folder: Path) -> tuple[int, int]:
    """Returns how many files were copied, and how many were there already."""
    originals = {folder / path.name: path for path in notebook_paths()}
    for solution in sorted((course_folder() / "exercises").glob("*/solution.cu")):
        originals[folder / "solutions" / f"{solution.parent.name}.cu"] = solution
    absent = [copy for copy in originals if not os.path.lexists(copy)]
    try:
        for copy in absent:  # Half a file would pass for the learner's work next time.
            write_atomically(copy, originals[copy].read_bytes())
    except OSError as error:
        raise SetupError(
            f"The lessons could not be copied to {folder} ({error.strerror}). "
            "Name a folder that you can write to: workbench lab FOLDER"
        ) from error
    return len(absent), len(originals) - len(absent)


def start_lab(folder: Path, browser: bool, ip: str, port: int) -> None:
    """Execs JupyterLab, so that Ctrl-C and other signals go straight to it."""
    if find_spec("jupyterlab") is None:
        raise SetupError("JupyterLab is not installed. Get it with: pip install jupyterlab")
    # Jupyter makes and prints its own token. The address overrules any in its configuration.
    command = [
        *(sys.executable, "-m", "jupyterlab", f"--ip={ip}", f"--port={port}"),
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{lesson_paths()[1].name}",
        # This comes before the copy that pip made, which goes stale when a clone is updated.
        f"--LabApp.extra_labextensions_path={PACKAGE_FOLDER / 'labextensions'}",
    ]
    if not browser:
        command.append("--no-browser")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")  # A container may have no other user.
    sys.stdout.flush()
    os.execv(sys.executable, command)
