"""The life of a server: load one engine, say where it listens, and end when nobody needs it."""

import contextlib
import json
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil
import uvicorn
from filelock import FileLock, Timeout

from lessonkit.errors import LessonkitError
from lessonkit.kind import Kind
from lessonkit.paths import write_whole
from lessonkit.server.app import make_app
from lessonkit.server.engine import Engine
from lessonkit.server.worker import Worker

IDLE_SECONDS = 20 * 60


def open_engine(spec: str) -> Engine:
    """`spec` is `practice`, a recording, a GGUF file, a model folder or a Foundry alias."""
    kind = Kind.of_spec(spec)
    if kind is Kind.PRACTICE:
        from lessonkit.server.practice import Practice

        return Practice()
    if kind is Kind.RECORDED:
        from lessonkit.server.recorded import Recorded

        return Recorded(Path(spec))
    if kind is Kind.GGUF:
        from lessonkit.server.llamacpp import LlamaCpp

        return LlamaCpp(Path(spec))
    from lessonkit.server.catalog import load

    model, window = load(spec)  # before the next import, which needs the SDK that this checks for
    from lessonkit.server.foundry import Foundry

    return Foundry(model, Path(spec).name, window)


def serve(
    spec: str,
    folder: Path,
    port: int = 0,
    key: str | None = None,
    announce: Callable[[str, str, str], None] | None = None,
) -> None:
    """Serve `spec`, with its lock and address in `folder`.

    With `announce`, which gets the model's name, the URL and the key, the server is somebody's
    foreground process and runs until they stop it.
    """
    key = key or secrets.token_urlsafe(24)
    address = folder / "address.json"
    with contextlib.ExitStack() as stack:
        try:
            # The system frees this lock however the process ends, so it means "alive".
            stack.enter_context(FileLock(folder / "alive.lock", timeout=2))
        except Timeout as error:
            advice = "Use that one, or stop it first."
            raise LessonkitError(f"A server for {spec} is already running.", advice) from error
        address.unlink(missing_ok=True)
        listener = stack.enter_context(_listen(port))
        worker = Worker(open_engine(spec))

        def stop() -> bool:
            if announce is None and worker.idle_seconds() > 0:
                address.unlink(missing_ok=True)
                server.should_exit = True
            return server.should_exit

        app = make_app(worker, key, stop)
        config = uvicorn.Config(
            app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1
        )
        server: uvicorn.Server = uvicorn.Server(config)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        state = {"version": 1, "url": url, "key": key, "kind": worker.engine.kind}
        stack.callback(address.unlink, missing_ok=True)
        write_whole(address, json.dumps({**state, "pid": os.getpid()}).encode())
        address.chmod(0o600)
        if announce:
            announce(worker.engine.name, url, key)
        else:
            threading.Thread(target=_watch, args=(server, worker, address), daemon=True).start()
        # Ctrl-C in the middle of a reply is no fault, and needs no traceback.
        logging.getLogger("uvicorn.error").addFilter(lambda record: not server.should_exit)
        server.run([listener])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = f"Could not listen on port {port}: {error.strerror}."
        raise LessonkitError(cause, "Choose another with --port, or leave it out.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _watch(server: uvicorn.Server, worker: Worker, address: Path) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        pid = os.environ.get("LESSONKIT_OWNER_PID", "")
        owner = psutil.Process(int(pid) if pid.isdecimal() else None)
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            if worker.idle_seconds() > IDLE_SECONDS or not address.exists():
                break
            time.sleep(0.3)
    address.unlink(missing_ok=True)
    server.should_exit = True
