"""Buttons and text boxes whose work takes time, and the Stop button that ends it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakSet

import ipywidgets as widgets
from IPython.core.getipython import get_ipython

from lessonkit.course.views.frame import button, reveal
from lessonkit.stopping import stopped_by

Action = Callable[[], object]
TEXT_DELAY = 0.3  # Seconds. A click or Enter can reach the kernel just before the text does.
_stops: WeakSet[threading.Event] = WeakSet()  # one for each widget


def _hear_jupyters_stop() -> None:
    """Let Jupyter's stop button press every widget's own.

    It sends SIGINT, which a kernel ignores unless a cell is running. After each cell, ipykernel
    puts back the handler that it has saved, so ours must take that one's place.
    """

    def stop_all(*_: object) -> None:
        for stop in list(_stops):
            stop.set()

    if kernel := getattr(get_ipython(), "kernel", None):
        kernel.saved_sigint_handler = stop_all


class Controls:
    """A kernel handles one click at a time, so Stop is heard only if the work has a thread."""

    def __init__(self) -> None:
        self._stop, self._one_at_a_time = threading.Event(), threading.Lock()
        self.stop_button = button("Stop", self._stop.set, "danger")
        reveal(self.stop_button, False)
        _stops.add(self._stop)
        _hear_jupyters_stop()

    def button(self, label: str, action: Action, style: str = "") -> widgets.Button:
        return button(label, lambda: self._start(action), style)

    def interrupting_button(self, label: str, action: Action) -> widgets.Button:
        """A button that doesn't wait for the work that is going on, but stops it."""
        made = button(label, self._stop.set)
        made.on_click(lambda _: self._start(action))
        return made

    def entry(self, placeholder: str, action: Action) -> widgets.Text:
        """A line to type in, where Enter starts `action`."""

        def hear(_: object, message: dict[str, str], buffers: object) -> None:
            if message.get("event") == "submit":
                self._start(action)

        # Sent key by key, all but the first key would wait until a busy kernel has answered.
        made = widgets.Text(placeholder=placeholder, continuous_update=False, layout={"flex": "1"})
        made.on_msg(hear)
        return made

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """Show the Stop button. In this block it does what Ctrl-C would do."""
        self._stop.clear()
        reveal(self.stop_button, True)
        try:
            with stopped_by(self._stop):
                yield
        finally:
            reveal(self.stop_button, False)

    def _start(self, action: Action) -> None:
        def act() -> None:
            time.sleep(TEXT_DELAY)
            with self._one_at_a_time:
                action()

        threading.Thread(target=act, daemon=True).start()
