import json
import os
from dataclasses import dataclass

import pytest
from scripted import Endpoint, assert_valid


@pytest.fixture
def endpoint():
    """A scripted server. The test fails if it was ever sent an invalid history."""
    with Endpoint() as server:
        yield server
        server.shutdown()
    for request in server.requests:
        assert_valid(request["messages"])


@pytest.fixture
def project(tmp_path):
    """Makes a project folder from {path: text or bytes}."""

    def make(files):
        root = tmp_path / "a project"
        root.mkdir(exist_ok=True)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return root

    return make


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A LESSONKIT_HOME of this test's own, with no model chosen."""
    monkeypatch.setenv("LESSONKIT_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("LESSONKIT_MODEL")
    return tmp_path / "home"


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs `lessonkit ARGS` in this process."""
    from lessonkit.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Printed(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(params=["system", "guard"])
def level(request, monkeypatch, needs):
    """Runs the test at each level of confinement."""
    from lessonkit.confine.levels import self_test_fault

    if request.param == "system":
        if os.name == "nt":
            pytest.skip("Windows has only the guard.")
        needs(not self_test_fault(), f"Install bubblewrap: {self_test_fault()}")
    monkeypatch.setenv("LESSONKIT_CONFINE", "guard" if request.param == "guard" else "auto")
    return request.param


@pytest.fixture(scope="session")
def needs():
    """Skips a test that lacks something optional. CI installs it all, so there it fails."""

    def require(thing, cure):
        if not thing:
            (pytest.fail if os.environ.get("LESSONKIT_REQUIRE_ALL") else pytest.skip)(cure)
        return thing

    return require
