"""`lessonkit setup`."""

import os
from typing import Annotated

from typer import Option

from lessonkit.cli import options
from lessonkit.cli.output import note, say


def setup(
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    gpu: Annotated[
        bool, Option("--gpu", help="First download Foundry Local's GPU and NPU runtimes.")
    ] = False,
) -> None:
    """Choose and download a model, and remember the choice."""
    from lessonkit import settings
    from lessonkit.course.setup import set_up, use_gpu

    if gpu:
        use_gpu(say)
    set_up(model, base_url, say)
    if os.environ.get("LESSONKIT_MODEL") == "practice":  # `set_up` has passed over it.
        model = settings.load().model
    for variable, chosen in (("LESSONKIT_MODEL", model), ("LESSONKIT_BASE_URL", base_url)):
        if chosen and os.environ.get(variable) not in (None, "", chosen):
            note(f"{variable} is set, and beats what was saved. Unset it to use this choice.")
