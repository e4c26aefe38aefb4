"""The hub's configuration file, read without a hub."""

import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

CONFIG = Path(__file__).parent.parent / "hub" / "jupyterhub_config.py"


@pytest.mark.parametrize("program", ["configurable-http-proxy", "another-program"])
def test_an_old_pid_file_stays_only_if_it_names_the_proxy(program, tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_DATA", str(tmp_path))
    monkeypatch.setenv("LESSONKIT_MODEL", "practice")
    monkeypatch.setattr("os.umask", Mock())
    code = "import sys; print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", code, f"{sys.prefix}/bin/{program}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (tmp_path / "proxy.pid").write_text(str(process.pid))
        runpy.run_path(str(CONFIG), {"get_config": Mock})
    assert (tmp_path / "proxy.pid").exists() == (program == "configurable-http-proxy")
