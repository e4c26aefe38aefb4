"""One server process for everybody: how it starts, is found again, and ends."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from filelock import FileLock

from lessonkit.errors import LessonkitError
from lessonkit.model import launch
from lessonkit.server import process


def test_one_private_server_is_shared_found_again_and_ends_with_its_owner(home, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    waiting = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as owner:
        monkeypatch.setenv("LESSONKIT_OWNER_PID", str(owner.pid))
        with ThreadPoolExecutor(3) as pool:
            clients = list(pool.map(launch.local_client, ["practice"] * 3))
        assert len({(str(client.base_url), client.api_key) for client in clients}) == 1
        folder, first = launch.server_folder("practice"), launch.find_or_start("practice")
        server = psutil.Process(first["pid"])
        assert {c.laddr.ip for c in server.net_connections("tcp")} == {"127.0.0.1"}
        if os.name == "posix":
            assert folder.stat().st_mode & 0o77 == 0
            assert (folder / "address.json").stat().st_mode & 0o77 == 0

        server.kill()
        server.wait(10)
        assert [model.id for model in clients[0].models.list()] == ["practice"]
        second = launch.find_or_start("practice")
        assert second["key"] != first["key"]
        server = psutil.Process(second["pid"])
    server.wait(10)
    assert not (folder / "address.json").exists()


def test_an_idle_server_ends(tmp_path):
    address, server = tmp_path / "address.json", SimpleNamespace(should_exit=False)
    address.touch()
    idle = iter([0, process.IDLE_SECONDS + 1])
    process._watch(server, SimpleNamespace(idle_seconds=idle.__next__), address)
    assert server.should_exit and not address.exists() and not list(idle)


@pytest.mark.slow
def test_serve_takes_over_from_a_background_server_and_stays(home, monkeypatch, cli):
    background = psutil.Process(launch.find_or_start("practice")["pid"])
    monkeypatch.setenv("LESSONKIT_API_KEY", "my-key")
    command = [sys.executable, "-m", "lessonkit", "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as foreground:
        try:
            printed = dict(foreground.stdout.readline().strip().split("=") for _ in range(2))
            background.wait(10)
            client = launch.local_client("practice")
            assert client.api_key == printed["LESSONKIT_API_KEY"] == "my-key"
            assert str(client.base_url) == printed["LESSONKIT_BASE_URL"] + "/"
            again = cli("serve")
            assert again.status == 2 and "already running" in again.err
            assert client.models.list().data
        finally:
            for running in [*psutil.Process(foreground.pid).children(), foreground]:
                running.kill()


def test_a_port_in_use_is_named(home, cli, endpoint):
    printed = cli("serve", "--port", endpoint.server_port)
    assert printed.status == 2 and f"port {endpoint.server_port}" in printed.err


def test_what_stops_the_server_reaches_the_user(home, tmp_path):
    with pytest.raises(LessonkitError, match="has no genai_config.json"):
        launch.local_client(str(tmp_path))


@pytest.mark.parametrize("spec", ["models/none", "C:\\none", "~nobody/none", "none.json"])
def test_a_missing_path_is_not_taken_for_an_alias(spec):
    with pytest.raises(LessonkitError, match="no model folder or recording"):
        launch.local_client(spec)


def test_each_spelling_of_a_folder_means_one_server(tmp_path, monkeypatch):
    for name in ("model", "practice"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)
    assert len({launch.resolve(s) for s in ("model", "./model/", str(tmp_path / "model"))}) == 1
    assert [launch.resolve(s) for s in ("practice", "qwen2.5-7b")] == ["practice", "qwen2.5-7b"]


def test_a_home_that_cannot_be_written_is_named(home):
    home.touch()
    with pytest.raises(LessonkitError, match="LESSONKIT_HOME"):
        launch.local_client("practice")


def test_the_stored_address_opens_and_a_newer_one_is_refused(home):
    folder = launch.server_folder("practice")
    shutil.copy(Path(__file__).parent / "stored" / "server-address.json", folder / "address.json")
    with FileLock(folder / "alive.lock"):
        assert launch.local_client("practice").api_key == "an-example-key"
        (folder / "address.json").write_text(json.dumps({"version": 2}), "utf-8")
        with pytest.raises(LessonkitError, match="newer lessonkit"):
            launch.local_client("practice")
