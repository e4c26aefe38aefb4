"""Read what a test command printed. Unlike pytest, it gives no result for each test."""

import re
from collections import Counter
from pathlib import Path

COMPLAINT = re.compile(r"(?m)^.{0,300}(not ok|FAIL|ERROR|✖|●|\berror[:\[]|\w\.[a-z]+[:(]\d+\W\d)")
# A line that names a failure: in unittest, Go, Cargo, Node, Jest, Vitest, Maven or Gradle.
FAILURE = re.compile(
    r"(?m)^[ \t]*(?:(?:FAIL|ERROR): |--- FAIL: |FAIL\s|not ok |[✖●] |\[ERROR\] ).*|^.* FAILED$"
)
NOT_STARTED = re.compile(
    r"exit status (126|127|9009)\b|^It was stopped after|\[It ran confined|is not recognized as"
    r"|ModuleNotFoundError|ImportError|ImproperlyConfigured|fixture '\w+' not found"
    r"|Cannot find (module|package)|ERR_MODULE_NOT_FOUND|command not found|Missing script"
    r"|(?i:offline mode|could not (be )?resolve|failed to download|read-only file system)"
    r"|GOPROXY=off|OperationalError|Could not create parent directory"
)
ADDRESS = re.compile(r"0x\w+|lessonkit-\w+")
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:_.+-]+|\d+\.\d+|\d+ ?m?s\b")
MOST_SAID = 1500


def complaint_in(output: str) -> str:
    """The output from its first complaint on, or else its end."""
    first = COMPLAINT.search(output)
    start = first.start() if first else max(0, len(output) - MOST_SAID)
    return re.sub(r"\n\s*\n", "\n", output[start : start + MOST_SAID]).strip()


def could_not_start(message: str) -> bool:
    """Whether a program, a package or a server was missing, or the run never ended."""
    return bool(NOT_STARTED.search(message))


def gist(message: str, root: Path) -> str:
    """The message, less the folders and addresses that differ from run to run."""
    return ADDRESS.sub("", message.replace(str(root), ""))


def has_no_new_failure(now: str, before: str) -> bool:
    """Whether both runs printed the same, or else each failure that is named was named before."""
    now, before = TIME.sub("", now), TIME.sub("", before)
    same_status = now.partition("\n")[0] == before.partition("\n")[0]
    failures = _failures(now)
    return now == before or (same_status and bool(failures) and failures <= _failures(before))


def _failures(output: str) -> Counter[str]:
    """A new test changes the numbers of the lines and of the tests after it."""
    return Counter(re.sub(r"\b\d+\b", "", line) for line in FAILURE.findall(output))
