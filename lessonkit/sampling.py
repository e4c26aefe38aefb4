"""The sampling settings that a model's makers advise, for a request that leaves them out."""

from typing import Any

# From the model cards of Qwen3. Ollama would set top_p to 1, and Foundry's Qwen3.5 top_k to 1.
QWEN3 = {"temperature": 0.7, "top_p": 0.8, "top_k": 20}
QWEN3_THINKING = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}


def with_advised_sampling(request: dict[str, Any], model: str) -> dict[str, Any]:
    """The request with its gaps filled, by the model's name. At temperature 0 it has no gaps."""
    if "qwen3" not in model.lower() or request.get("temperature") == 0:
        return request
    switch = (request.get("chat_template_kwargs") or {}).get("enable_thinking")
    thinks = switch is not False and request.get("reasoning_effort") != "none"
    return (QWEN3_THINKING if thinks else QWEN3) | request
