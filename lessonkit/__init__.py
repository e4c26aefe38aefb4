"""The reusable pieces of the course. Each is imported on first use, so start-up stays quick."""

import sys
from importlib import import_module
from typing import Any

_HOMES = {
    "LessonkitError": "errors",
    "connect": "model.connection",
    "Model": "model.chat",
    "Tool": "tools.tool",
    "ToolError": "errors",
    "tool": "tools.tool",
    "Sandbox": "project.sandbox",
    "file_tools": "tools.files",
    "embed": "codemap.embeddings",
    "Index": "codemap.index",
    "docs_tool": "tools.docs",
    "McpServers": "tools.mcp",
    "Agent": "agent.loop",
    "Run": "agent.run",
    "Memory": "agent.memory",
    "ask": "jobs.ask",
    "assistant": "jobs.ask",
    "Chat": "jobs.chat",
    "investigate": "jobs.investigate",
    "fix": "jobs.fix",
    "run_pytest": "testing.runner",
    "Confinement": "confine",
    "run_confined": "confine",
    "edit_tools": "tools.editing",
    "review_patch": "actions.review",
    "evaluate": "jobs.evaluation",
    "Scores": "jobs.evaluation",
}
__all__ = list(_HOMES)

if "ipykernel" in sys.modules:  # Here, because every lesson of every version starts with it.
    import_module("lessonkit.course.session").begin()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lessonkit' has no attribute {name!r}")
    return getattr(import_module(f"lessonkit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
