"""Run the `lessonkit` command of any checkout, for the benchmarks beside this file."""

import os
import subprocess
import sys
from pathlib import Path

from lessonkit.codemap.embeddings import model_folder
from lessonkit.paths import home

LESSONKIT = [sys.executable, "-P", "-m", "lessonkit"]


def warmed_up(checkout: Path, own_home: Path) -> dict[str, str]:
    """The environment for that checkout's command, with the chosen model already loaded."""
    own_home.mkdir(parents=True, exist_ok=True)
    (own_home / "settings.json").write_bytes((home() / "settings.json").read_bytes())
    env = os.environ | {"PYTHONPATH": str(checkout.absolute()), "LESSONKIT_HOME": str(own_home)}
    env |= {"LESSONKIT_EMBEDDINGS": str(model_folder()), "LESSONKIT_OWNER_PID": str(os.getpid())}
    load = [sys.executable, "-P", "-c", "import lessonkit; lessonkit.Model()"]
    subprocess.run(load, env=env, check=True)
    return env
