"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from lessonkit.cli.output import note

if TYPE_CHECKING:
    from lessonkit.model.chat import Model

Project = Annotated[Path, Option("--project", metavar="DIR", help="The project's folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
BaseUrl = Annotated[
    str | None,
    Option("--base-url", metavar="URL", help="A server such as Ollama, llama.cpp or vLLM."),
]
ModelName = Annotated[
    str | None,
    Option("--model", metavar="NAME", help="That server's model, a Foundry alias, or a folder."),
]
MaxSteps = Annotated[int, Option("--max-steps", min=1, help="The most replies to ask for.")]
ToolMode = Annotated[
    Literal["auto", "native", "prompt", "schema"],
    Option("--tool-mode", help="How tools are offered to the model."),
]


def open_model(model: str | None, base_url: str | None, tool_mode: str = "auto") -> "Model":
    """The chosen model, announced. It never falls back to the practice endpoint."""
    from lessonkit.jobs.common import real_model

    chosen = real_model(model, base_url, tool_mode)
    note(f"Model: {chosen.label}")
    return chosen
