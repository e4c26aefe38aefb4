"""Turn a command and a policy into the command line and the variables that enforce it."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from lessonkit.confine.levels import Level, wrap
from lessonkit.confine.policy import Policy

SOURCES = Path(__file__).parent / "startup"
STARTUP = "startup"  # the folder in `scratch` that every Python imports from as it starts
Launch = tuple[list[str], dict[str, str]]


def enforced(
    command: Sequence[str],
    env: Mapping[str, str],
    policy: Policy,
    level: Level,
    folder: Path,
    scratch: Path,
    orders: Mapping[str, Mapping[str, object]] | None = None,
) -> Launch:
    """`orders` names further modules of `startup` to run, each with its settings."""
    orders, env = dict(orders or {}), dict(env)
    if level == Level.GUARD:
        orders["guard"] = {
            "paths": {os.path.normcase(path): access for path, access in policy.paths.items()},
            "network": policy.network,
            "closed_ports": policy.closed_ports(),
        }
    if orders:
        _write_startup(scratch, orders | {"children": {}})
        search = [str(scratch / STARTUP), env.get("PYTHONPATH")]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, search))
    return wrap(command, policy, folder) if level == Level.SYSTEM else list(command), env


def _write_startup(scratch: Path, orders: Mapping[str, object]) -> None:
    """The package takes the scratch folder's name: a confined lessonkit may make one too."""
    package = scratch / STARTUP / scratch.name
    shutil.copytree(SOURCES, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "sitecustomize.py").rename(package.parent / "sitecustomize.py")
    (package.parent / "orders.json").write_text(json.dumps(orders), encoding="utf-8")
