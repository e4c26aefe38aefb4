"""A copy of the sample project that a lesson is free to break."""

import atexit
import shutil
import tempfile
from pathlib import Path

from lessonkit.errors import LessonkitError
from lessonkit.paths import material

LITTER = shutil.ignore_patterns("__pycache__", ".*_cache", ".ipynb_checkpoints", ".DS_Store")


def scratch_project() -> Path:
    """A fresh copy of `sample_project`, alone in a temporary folder that ends with the kernel."""
    try:
        parent = tempfile.TemporaryDirectory(prefix="lessonkit-", ignore_cleanup_errors=True)
        atexit.register(parent.cleanup)
        copy = Path(parent.name).resolve() / "sample_project"
        shutil.copytree(
            material("sample_project"), copy, ignore=LITTER, copy_function=shutil.copyfile
        )
    except OSError as error:
        raise LessonkitError(
            f"Could not copy the sample project: {error}",
            "Check that the disk has room. If `sample_project` is gone, install the course again.",
        ) from error
    return copy
