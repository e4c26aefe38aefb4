"""Ctrl-C for work in another thread: what a widget's Stop button does."""

import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@contextmanager
def stopped_by(event: threading.Event) -> Iterator[None]:
    """In this block, waiting for a model or a process raises KeyboardInterrupt after `event`."""
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


def check_stop() -> None:
    if (event := _stop.get()) and event.is_set():
        raise KeyboardInterrupt


def wait_for(blocking: Callable[[], T], discard: Callable[[T], object] = id) -> T:
    """What `blocking()` returns. After Stop nobody waits for it, and `discard` gets its result."""
    if _stop.get() is None:
        return blocking()
    check_stop()
    result: futures.Future[T] = futures.Future()

    def work() -> None:
        try:
            result.set_result(blocking())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        while not futures.wait([result], 0.1).done:
            check_stop()
    except KeyboardInterrupt:
        result.add_done_callback(lambda late: late.exception() or discard(late.result()))
        raise
    return result.result()
