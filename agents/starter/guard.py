"""Lesson 11: guards that hold even when the model is fooled."""

from pathlib import Path

from lessonkit.course.borrowed.terminal import ask
from lessonkit.course.safety import is_private

MY_SECRETS = ()  # Add the files that only you know to be secret, such as "customers*.csv".


def is_secret(path):
    """Whether no tool may open this path. It is already resolved, so `..` and links are gone."""
    return is_private(Path(), path) or any(path.match(pattern) for pattern in MY_SECRETS)


def describe(call):
    """The call on one line, with every argument in full."""
    return call.name  # TODO: exercise 11.2


def approved(call):
    """Ask the user whether a risky call may run. Anything but `y`, or no answer, is a no."""
    return ask(f"Run {describe(call)}? [y/N] ").strip().lower() in ("y", "yes")
