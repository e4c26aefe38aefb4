"""Which models `setup` offers on this machine, from both engines."""

from typing import NamedTuple

from lessonkit.kind import Kind


class Choice(NamedTuple):
    name: str
    about: str
    gigabytes: float = 0  # Of a GGUF model. Foundry's catalog gives its own.


# The most able first. Foundry reads the whole conversation again at each step of a Qwen3 or
# Qwen3.5 model, and llama.cpp doesn't. So those are offered only as GGUF.
MODELS = [
    Choice("unsloth/Qwen3.6-35B-A3B-GGUF:UD-Q4_K_M", "the most able; quick for its size", 20.6),
    Choice("unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF:Q4_K_M", "for code; quick too", 17.3),
    Choice("unsloth/Qwen3.5-9B-GGUF:Q4_K_M", "very able; slow without a GPU", 5.3),
    Choice("qwen2.5-coder-14b", "for code; very slow without a GPU"),
    Choice("qwen2.5-coder-7b", "for code; slow without a GPU"),
    Choice("unsloth/Qwen3.5-4B-GGUF:Q4_K_M", "a balance of skill and speed", 2.6),
    Choice("unsloth/Qwen3.5-2B-GGUF:Q4_K_M", "fast; makes more mistakes", 1.2),
    Choice("qwen2.5-coder-1.5b", "fast, and for code; makes more mistakes"),
    Choice("unsloth/Qwen3.5-0.8B-GGUF:Q4_K_M", "the fastest; often wrong", 0.5),
]
DEFAULT = "qwen2.5-coder-7b"  # Where it is not on offer, the first model is the default.


def fitting(memory: float, in_catalog: dict[str, float]) -> list[Choice]:
    """The models for a machine with `memory` GB. `in_catalog` has the GB of each Foundry alias."""
    offered = []
    for model in MODELS:
        # Beside the weights: the conversation's cache, the system and the browser.
        if Kind.of_spec(model.name) is Kind.GGUF:
            engine, size = "llama.cpp", model.gigabytes
            needed = size * 1.25 + 3
        elif model.name in in_catalog:
            engine, size = "Foundry Local", in_catalog[model.name]
            needed = size * 2 + 2
        else:
            continue
        if needed <= memory:
            offered.append(Choice(model.name, f"{size:.1f} GB, on {engine}: {model.about}", size))
    return offered
