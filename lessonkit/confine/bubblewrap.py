"""Linux: a process gets namespaces of its own, in which only the policy's paths exist."""

import shutil
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from lessonkit.confine.policy import Access, Policy

ROOT, TMP = Path("/"), Path("/tmp")
# These are made afresh, so that they show nothing of other processes.
FRESH = {Path("/proc"): "--proc", Path("/dev"): "--dev"}
# If hidden data looked like an empty folder or a device, `tar` would archive that and succeed.
# So a file that can't be read takes a file's place, and stands in a folder under this name.
PLACEHOLDER = "hidden-by-lessonkit"
MOST_LOGS = 20  # in one hidden folder


def wrap(command: Sequence[str], policy: Policy, folder: Path) -> list[str]:
    """The command line that runs `command` in `folder`, under the policy."""
    # Root would keep the power to mount, and a shared session would let it type at the terminal.
    words = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    words += ["--share-net"] if policy.network else []
    words += ["--tmpfs", str(TMP)] if policy.access(TMP) == Access.HIDDEN else []
    mounted, empty = dict[Path, Access](), [] if ROOT in policy.paths else [ROOT]
    for path, access in policy.outermost_first():
        around = next((mounted[up] for up in path.parents if up in mounted), Access.HIDDEN)
        if path in FRESH:
            words += [FRESH[path], str(path)]
        elif access == around or (path.resolve() != path and around != Access.HIDDEN):
            continue  # A link that can be seen leads to its target, which has a rule of its own.
        elif access != Access.HIDDEN and path.resolve() != path:
            words += ["--symlink", str(path.resolve()), str(path)]
        elif access != Access.HIDDEN:
            words += ["--bind" if access == Access.WRITE else "--ro-bind", str(path), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
            empty.append(path)
            if path in policy.data:
                for file in [path / PLACEHOLDER, *islice(path.glob("*.log"), MOST_LOGS)]:
                    words += _stand_in(file, policy)
        elif path in policy.data:
            words += _stand_in(path, policy)
        else:  # A device can't be opened here, so this reads as "Permission denied".
            words += ["--ro-bind", "/dev/null", str(path)]
        mounted[path] = access
    for path in empty:  # Or a write there would seem to work.
        words += ["--remount-ro", str(path)]
    return [shutil.which("bwrap") or "bwrap", *words, "--chdir", str(folder), "--", *command]


def _stand_in(file: Path, policy: Policy) -> list[str]:
    """Many programs can't start without their log. So it takes what they write, and drops it."""
    return ["--bind" if file.suffix == ".log" else "--ro-bind", str(policy.unreadable), str(file)]
