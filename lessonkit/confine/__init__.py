"""Running code that nobody has read.

`policy` says what a process may reach, and `levels` chooses what enforces that on this machine:
`bubblewrap`, `seatbelt` or the audit hook in `startup`. `Runner` starts every such process.
"""

from lessonkit.confine.levels import Level
from lessonkit.confine.options import Confinement
from lessonkit.confine.runner import Runner, run_confined

__all__ = ["Confinement", "Level", "Runner", "run_confined"]
