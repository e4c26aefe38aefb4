"""What every job needs before it starts: a real model."""

import os

from lessonkit import settings
from lessonkit.errors import LessonkitError
from lessonkit.model.chat import Model
from lessonkit.model.connection import PRACTICE


def real_model(
    name: str | None = None, base_url: str | None = None, tool_mode: str = "auto"
) -> Model:
    """The chosen model. A job gets scripted replies only by asking for `practice` by name."""
    asked = name or os.environ.get("LESSONKIT_MODEL")
    chosen, server = settings.choose(name, base_url)
    if not server and not asked and chosen in (None, PRACTICE):
        raise LessonkitError(
            "No model is set up, and this job needs a real one.",
            "Run `lessonkit setup` at a terminal, or name a server with --base-url.",
        )
    return Model(name, base_url=base_url, tool_mode=tool_mode)
