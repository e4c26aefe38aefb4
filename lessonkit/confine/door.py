"""Let a confined process reach one server of lessonkit's, and nothing else."""

import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lessonkit.confine.levels import Level
from lessonkit.confine.options import Confinement

# Under bubblewrap a process has a loopback of its own. This runs there before the real command,
# listens on the port, and hands the listening socket out.
INSIDE = """\
import os, socket, sys
channel, port, *command = sys.argv[1:]
listener, outside = socket.create_server(("127.0.0.1", int(port))), socket.socket(socket.AF_UNIX)
outside.connect(channel)
socket.send_fds(outside, [b"."], [listener.fileno()])
os.execv(command[0], command)
"""


@contextmanager
def open_port(
    port: int, serve: Callable[[socket.socket], object], confinement: Confinement, scratch: Path
) -> Iterator[list[str]]:
    """The words to put before a command, so that `serve` answers its calls to a loopback port."""
    if sys.platform != "linux" or confinement.level != Level.SYSTEM or confinement.allow_network:
        yield []  # It shares this machine's loopback.
        return

    def receive() -> None:
        with suppress(OSError), channel.accept()[0] as inside:
            for number in socket.recv_fds(inside, 1, 1)[1]:
                serve(socket.socket(fileno=number))

    with socket.create_server(str(scratch / "door"), family=socket.AF_UNIX) as channel:
        threading.Thread(target=receive, daemon=True).start()
        try:
            yield [sys.executable, "-I", "-S", "-c", INSIDE, str(scratch / "door"), str(port)]
        finally:
            channel.shutdown(socket.SHUT_RDWR)  # It wakes the thread, if nobody came.
