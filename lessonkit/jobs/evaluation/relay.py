"""A relay to the model's server. A confined agent talks to it, and never gets the server's key."""

import secrets
import socket
import socketserver
import threading
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

import httpx2

from lessonkit.model.chat import Model
from lessonkit.model.client import TIMEOUT
from lessonkit.model.connection import is_loopback

ROUTES = ("GET /v1/models", "POST /v1/chat/completions")
MAX_BODY = 10_000_000


class Relay(ExitStack):
    """It serves on loopback until its `with` block ends. `variables` point an agent at it."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.server_url, self.server_key = model.client.base_url, model.client.api_key
        self.key = secrets.token_urlsafe(24)
        self.client = httpx2.Client(
            timeout=TIMEOUT, trust_env=not is_loopback(self.server_url.host)
        )
        self.callback(self.client.close)
        listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = listener.getsockname()[1]
        self.variables = {
            "LESSONKIT_BASE_URL": f"http://127.0.0.1:{self.port}/v1",
            "LESSONKIT_API_KEY": self.key,  # good for this relay, and only while it lasts
            "LESSONKIT_MODEL": model.name,
            "LESSONKIT_CONTEXT": str(model.context_tokens),
        }
        self.serve(listener)

    def serve(self, listener: socket.socket) -> None:
        """Answer on this listening socket too."""
        server = socketserver.ThreadingTCPServer(
            ("127.0.0.1", 0), lambda *given: Handler(self, *given), bind_and_activate=False
        )
        server.socket.close()
        server.socket, server.daemon_threads = listener, True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)


class Handler(BaseHTTPRequestHandler):
    def __init__(self, relay: Relay, *arguments: Any) -> None:
        self.relay = relay
        with suppress(OSError, httpx2.HTTPError):  # One side has gone, in the middle of a reply.
            super().__init__(*arguments)

    def log_message(self, *_: Any, **__: Any) -> None:
        """Say nothing."""

    def do_POST(self) -> None:
        relay, size = self.relay, self.headers.get("Content-Length", "0")
        sent = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(sent, f"Bearer {relay.key}".encode()):
            return self.send_error(401)
        if f"{self.command} {self.path}" not in ROUTES:
            return self.send_error(404)
        if not size.isdecimal() or int(size) > MAX_BODY:
            return self.send_error(413)
        request = relay.client.build_request(
            self.command,
            relay.server_url.join(self.path.removeprefix("/v1/")),
            content=self.rfile.read(int(size)),
            headers={
                "Authorization": f"Bearer {relay.server_key}",
                "Content-Type": "application/json",
            },
        )
        try:
            response = relay.client.send(request, stream=True)
        except httpx2.HTTPError as error:
            return self.send_error(502, explain=f"The model's server: {type(error).__name__}")
        with closing(response):
            self.pass_on(response)

    do_GET = do_POST

    def pass_on(self, response: httpx2.Response) -> None:
        self.send_response(response.status_code)
        for name in ("Content-Type", "Retry-After", "X-Should-Retry"):
            if name in response.headers:
                self.send_header(name, response.headers[name])
        self.end_headers()
        if response.is_error and len(self.relay.server_key) >= 8:  # An error may repeat the key.
            self.wfile.write(response.read().replace(self.relay.server_key.encode(), b"<masked>"))
            return
        for part in response.iter_bytes():
            self.wfile.write(part)
