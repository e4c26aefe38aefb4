"""Keeps tests and notebook kernels away from the user's model and files, and marks slow tests."""

import os
import shutil
import signal
import sys
import tempfile
import uuid
from collections import Counter
from importlib.util import find_spec

import pytest
from jupyter_client import KernelManager

KEPT = [f"LESSONKIT_{name}" for name in ("EMBEDDINGS", "SMOKE_MODEL", "REQUIRE_ALL", "CONFINE")]
# `python start.py test` leaves out what is marked `slow`. So are all tests whose name starts so,
# unless they are marked `quick`.
SLOW = tuple(
    f"tests/test_{name}"
    for name in """
        blocked browser confine curious environments eval fix.py fix_edits fix_guided fix_verdict
        grader my_agent nbval one_page proof qwen_route real_ released retrieval tasks
    """.split()  # noqa: SIM905
)
# Skipped on a Python that ONNX Runtime doesn't support yet.
SEARCH_BY_MEANING = (
    "notebooks/03_",
    "tests/test_embeddings.py",
    "tests/test_retrieval.py",
    "tests/test_ask.py::test_a_models_text_cannot_drive_the_terminal",
    "tests/test_evidence.py::test_each_kind_of_question_gets_its_evidence[Can I get a refund",
)
QUICK_SECONDS = 3  # for one test function, with all of its cases


def pytest_configure(config):
    if "LESSONKIT_EMBEDDINGS" not in os.environ:
        from lessonkit.codemap.embeddings import model_folder

        # The one download, kept in the user's real home so that it happens once.
        os.environ["LESSONKIT_EMBEDDINGS"] = str(model_folder())
    for name in list(os.environ):
        if name.startswith(("LESSONKIT_", "LOCAL_MCP_")) and name not in KEPT:
            del os.environ[name]
    home = tempfile.mkdtemp(prefix="lessonkit-tests-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    config.option.nbval_current_env = True
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C.
    os.environ.update(
        LESSONKIT_HOME=home,
        LESSONKIT_MODEL="practice",
        LESSONKIT_OWNER_PID=str(os.getpid()),
        LESSONKIT_CATALOG_URL="http://127.0.0.1:9/asset-gallery/v1.0/models",
        # The tests start pytest hundreds of times, and its plugins would double each start.
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )
    if sys.platform == "linux":
        use_unix_sockets(home)


def use_unix_sockets(folder):
    """A kernel's ports are chosen before it starts, and on Linux another test may take one."""
    create = KernelManager.__init__

    def on_sockets(self, **options):
        create(self, **options, transport="ipc", ip=f"{folder}/{uuid.uuid4().hex[:8]}")

    KernelManager.__init__ = on_sockets


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """The workers do need the plugins. Each then makes a home and a server of its own."""
    del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW) and not item.get_closest_marker("quick"):
            item.add_marker("slow")
        if item.nodeid.startswith(SEARCH_BY_MEANING) and not find_spec("onnxruntime"):
            item.add_marker(pytest.mark.skip(reason="Search by meaning needs ONNX Runtime."))


def pytest_terminal_summary(terminalreporter, config):
    """With --durations, name the tests that should be marked `slow` and are not."""
    seconds = Counter()
    for report in terminalreporter.getreports("passed") if config.option.durations else []:
        if report.nodeid.startswith("tests/") and "slow" not in report.keywords:
            seconds[report.nodeid.partition("[")[0]] += report.duration
    for test, taken in seconds.most_common():
        if taken > QUICK_SECONDS:
            terminalreporter.line(f"{taken:.0f}s and not marked slow: {test}")
