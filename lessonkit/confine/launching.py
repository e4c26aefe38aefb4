"""Turn a command and a policy into the command line and the variables that enforce it."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from lessonkit.confine.levels import Level, wrap
from lessonkit.confine.policy import Policy

GUARD = Path(__file__).parent / "guard.py"
Launch = tuple[list[str], dict[str, str]]


def enforced(
    command: Sequence[str],
    env: Mapping[str, str],
    policy: Policy,
    level: Level,
    folder: Path,
    scratch: Path,
) -> Launch:
    if level == Level.OFF:
        return list(command), dict(env)
    if level == Level.SYSTEM:
        return wrap(command, policy, folder), dict(env)
    rules = {
        "paths": {os.path.normcase(path): access for path, access in policy.paths.items()},
        "network": policy.network,
        "closed_ports": policy.closed_ports(),
    }
    # Every Python imports `sitecustomize` as it starts, so a child Python is guarded too.
    (guard := scratch / "guard").mkdir()
    shutil.copyfile(GUARD, guard / "sitecustomize.py")
    (guard / "policy.json").write_text(json.dumps(rules), encoding="utf-8")
    search = os.pathsep.join(filter(None, [str(guard), env.get("PYTHONPATH")]))
    return list(command), {**env, "PYTHONPATH": search}
