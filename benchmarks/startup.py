"""How long lessonkit takes to start, against importing the OpenAI client alone.

    python benchmarks/startup.py

`ask` is timed up to its first chat request, which a server on loopback then refuses.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

ROUNDS = 9
requests_at: list[float] = []


class Stopwatch(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "stopwatch"}]}).encode())

    def do_POST(self) -> None:
        requests_at.append(time.perf_counter())
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(400)

    def log_message(self, *args: object) -> None:
        pass


def seconds(arguments: list[str], home: str) -> float:
    requests_at.clear()
    environment = os.environ | {"LESSONKIT_HOME": home, "LESSONKIT_MODEL": "stopwatch"}
    started = time.perf_counter()
    asks = "ask" in arguments
    subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, check=not asks
    )
    return (requests_at[0] if asks else time.perf_counter()) - started


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Stopwatch)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"127.0.0.1:{server.server_port}"
    commands = {
        "import openai": ["-c", "import openai"],
        "lessonkit --help": ["-m", "lessonkit", "--help"],
        "ask, to its first request": ["-m", "lessonkit", "ask", "Hello?", "--base-url", address],
    }
    with tempfile.TemporaryDirectory() as home:
        rounds = [[seconds(each, home) for each in commands.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(commands, medians, strict=True):
        print(f"{name:28}{median:6.2f} s{median / medians[0]:7.2f} times")


if __name__ == "__main__":
    main()
