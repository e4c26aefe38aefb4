"""Run an engine on one thread, a request at a time, and stop a reply that nobody waits for."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from lessonkit.errors import LessonkitError
from lessonkit.server.engine import Engine, Piece, Refusal, Request


class Worker:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._thread = ThreadPoolExecutor(1)
        self._waiting = 0
        self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._waiting else time.monotonic() - self._last_used

    async def reply(self, request: Request, gone: threading.Event) -> AsyncIterator[Piece]:
        """The reply's pieces, until they end or `gone` is set. Every failure is a `Refusal`."""
        loop = asyncio.get_running_loop()
        queue: asyncio.Queue[Piece | Refusal | None] = asyncio.Queue()

        def work() -> None:
            for piece in self._pieces(request, gone):
                loop.call_soon_threadsafe(queue.put_nowait, piece)

        def done(_: object) -> None:
            self._waiting -= 1
            self._last_used = time.monotonic()
            queue.put_nowait(None)

        self._waiting += 1
        loop.run_in_executor(self._thread, work).add_done_callback(done)
        while (piece := await queue.get()) is not None:
            if isinstance(piece, Refusal):
                raise piece
            yield piece

    def _pieces(self, request: Request, gone: threading.Event) -> Iterator[Piece | Refusal]:
        if gone.is_set():
            return
        try:
            pieces = self.engine.reply(request)
            for piece in pieces:
                if gone.is_set():
                    break
                yield piece
            if isinstance(pieces, Generator):
                pieces.close()
        except Refusal as refusal:
            yield refusal
        except LessonkitError as error:
            yield Refusal(str(error))
        except Exception as error:
            logging.exception("The engine failed")
            yield Refusal(f"The {self.engine.kind} engine failed: {error}", 500)
