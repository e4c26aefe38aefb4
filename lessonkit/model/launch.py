"""Find the course's own server for a model, or start it. All notebooks share that one process."""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
import openai
import psutil
from filelock import FileLock, Timeout

from lessonkit import stored
from lessonkit.errors import LessonkitError
from lessonkit.gguf import files, hub, wheel
from lessonkit.kind import REPOSITORY, Kind
from lessonkit.model.client import Client
from lessonkit.paths import PACKAGE, home

START_SECONDS = 600
HEAVY = (Kind.FOUNDRY, Kind.GGUF)  # Their servers hold a model in memory.
# On Windows a kernel that restarts ends all its descendants, so the server must not be one.
DISOWN = sys.platform == "win32"
GO_BETWEEN = "import subprocess as s, sys; print(s.Popen(sys.argv[1:], stdout=sys.stderr).pid)"


class _StartFailed(LessonkitError, openai.OpenAIError):
    """The openai client passes its own errors on, where it would wrap and retry any other."""


def local_client(spec: str) -> Client:
    """A client for a Foundry alias or folder, a GGUF model, a recording or `practice`."""
    spec = fetch(resolve(spec))
    address = find_or_start(spec)
    http = openai.DefaultHttpxClient(transport=_Following(spec), trust_env=False)
    return Client(base_url=address["url"], api_key=address["key"], http_client=http)


class _Following(httpx2.HTTPTransport):
    """Sends each request to where the server is now: it may have ended since the last one."""

    def __init__(self, spec: str) -> None:
        super().__init__(verify=False)  # plain HTTP on loopback: don't load the certificates
        self.spec = spec

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return self._send(request)
        except httpx2.ConnectError:  # It ended just now.
            return self._send(request)

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        address = find_or_start(self.spec)
        request.url = request.url.copy_with(port=httpx2.URL(address["url"]).port)
        request.headers["Authorization"] = f"Bearer {address['key']}"
        return super().handle_request(request)


def resolve(spec: str) -> str:
    """One spelling for each model: `practice`, a name, or an absolute path that exists."""
    path = Path(os.path.expanduser(spec))  # noqa: PTH111 (pathlib's raises for an unknown user)
    if spec == Kind.PRACTICE:
        return spec
    if os.path.exists(path):  # noqa: PTH110 (pathlib's raises for a name that is too long)
        if path.suffix.lower() == ".gguf":  # It may be a link to a file with a meaningless name.
            return str(path.parent.resolve() / path.name)
        return str(path.resolve())
    if REPOSITORY.fullmatch(spec):
        return spec
    if "/" in spec or "\\" in spec or spec.lower().endswith((".json", ".jsonl", ".gguf")):
        raise LessonkitError(
            f"There is no GGUF file, and no model folder or recording at {spec}.",
            "Check the path, or choose a model with `lessonkit setup`. Write a GGUF model on "
            "Hugging Face as OWNER/REPO:QUANT, such as unsloth/Qwen3.5-4B-GGUF:Q4_K_M.",
        )
    return spec


def fetch(spec: str, bar: bool = False) -> str:
    """What a server is to run. For a GGUF model, that is its first file.

    That model and llama.cpp are downloaded if need be. `bar` is for a free terminal.
    """
    if Kind.of_spec(spec) is not Kind.GGUF:
        return spec
    try:
        if not wheel.installed():  # First, or gigabytes might be downloaded in vain.
            wheel.install(home() / wheel.FOLDER)
        if REPOSITORY.fullmatch(spec):
            spec = resolve(str(hub.model_file(spec) or hub.download(spec, bar)))
    except OSError as error:
        raise _unwritable(error) from error
    return str(files.parts_of(Path(spec))[0])


def server_folder(spec: str) -> Path:
    """Where the server for `spec` keeps its lock, address and log. Only this user can enter."""
    path = Path(spec)
    changed = path.stat().st_mtime_ns if path.is_absolute() and path.is_file() else 0
    name = hashlib.sha256(repr((spec, changed, PACKAGE)).encode()).hexdigest()[:16]
    folder = home() / "servers" / name
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(error) from error
    return folder


def find_or_start(spec: str) -> dict[str, Any]:
    """The `url` and `key` of a running server."""
    folder = server_folder(spec)
    pid = None
    try:
        with FileLock(folder / "start.lock"):
            deadline = time.monotonic() + START_SECONDS
            while time.monotonic() < deadline:
                if _alive(folder):
                    if address := _address(folder):
                        return address
                elif pid is None:
                    pid = _start(spec, folder)
                elif not _running(pid):
                    raise _failure(folder / "server.log")
                time.sleep(0.02)
    except OSError as error:
        raise _unwritable(error) from error
    if pid and _running(pid):
        psutil.Process(pid).kill()
    raise _StartFailed(
        f"The model server did not start in {START_SECONDS // 60} minutes.",
        "Close other programs, or choose a smaller model with `lessonkit setup`.",
    )


def make_room(spec: str) -> None:
    """End the idle background servers whose place or memory a new one for `spec` needs."""
    heavy, own = Kind.of_spec(spec) in HEAVY, server_folder(spec)
    _end_idle(lambda folder, kind: folder == own or (heavy and kind in HEAVY))


def free_memory() -> None:
    """End each idle background server that holds a model, whoever started it."""
    _end_idle(lambda folder, kind: kind in HEAVY)


def _end_idle(wanted: Callable[[Path, str], bool]) -> None:
    for folder in (home() / "servers").glob("*/"):
        address = _address(folder)
        if address and _alive(folder) and wanted(folder, address["kind"]):
            headers = {"Authorization": f"Bearer {address['key']}"}
            with contextlib.suppress(httpx2.HTTPError, Timeout):
                answer = httpx2.post(f"{address['url']}/stop", headers=headers, trust_env=False)
                if answer.raise_for_status().json()["stopping"]:
                    with FileLock(folder / "alive.lock", timeout=10):
                        pass


def _alive(folder: Path) -> bool:
    try:
        with FileLock(folder / "alive.lock", timeout=0):
            return False
    except Timeout:
        return True


def _address(folder: Path) -> dict[str, Any] | None:
    try:
        return stored.load(folder / "address.json", dict, "a server's address", cure="")
    except stored.Newer as error:
        raise _StartFailed(error.cause, "Restart this kernel, or upgrade lessonkit.") from error
    except LessonkitError:  # The server has yet to write it.
        return None


def _start(spec: str, folder: Path) -> int:
    """Start a server, and return its pid."""
    (folder / "address.json").unlink(missing_ok=True)
    make_room(spec)
    command = [sys.executable, "-P", "-m", "lessonkit.server", spec, str(folder)]
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    with (folder / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-S", "-P", "-c", GO_BETWEEN, *command] if DISOWN else command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if DISOWN else log,
            stderr=log,
            cwd=sys.prefix,
            env={**os.environ, "LESSONKIT_HOME": str(home())},
            # Its own process group, so that interrupting one kernel doesn't end it for all.
            start_new_session=True,
            creationflags=flags,
        )
    if DISOWN:
        return int(process.communicate()[0])
    threading.Thread(target=process.wait, daemon=True).start()
    return process.pid


def _running(pid: int) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _failure(log: Path) -> LessonkitError:
    lines = log.read_text("utf-8", "replace").splitlines()
    for line in lines:
        if line.startswith('{"cause"'):
            said = json.loads(line)
            more = f" The server's log says more: {log}" if len(lines) > 1 else ""
            return _StartFailed(said["cause"], said["cure"] + more)
    return _StartFailed(
        f"The model server ended as it started: {lines[-1] if lines else 'it left no message'}",
        f"Check free memory and disk with `lessonkit doctor`. The server's log is {log}.",
    )


def _unwritable(error: OSError) -> LessonkitError:
    return _StartFailed(
        f"Could not start the model server in {home()}: {error.strerror}.",
        "Check that the disk has room, or set LESSONKIT_HOME to a folder that you may write to.",
    )
