"""What llama.cpp, Ollama and LM Studio say about a model on their own routes, beside `/v1`."""

import re
from typing import Any
from urllib.parse import urlencode

import openai

from lessonkit.kind import Kind, size_of
from lessonkit.model.faults import FAULTS

Json = dict[str, Any]


def with_details(client: openai.OpenAI, about: Json) -> Json:
    """A model's listing, with its size and its loaded window under `meta`, as llama.cpp has them.

    Ollama and LM Studio list neither. No model is loaded to find them out.
    """
    status = about.get("status")
    if isinstance(status, dict) and status.get("value") != "loaded":  # In llama.cpp's router.
        about = about | {"meta": (about.get("meta") or {}) | {"n_ctx": None}}
    if Kind.of_listing(about) is not Kind.SERVER or window_of(about):
        return about
    if about.get("owned_by") == "llamacpp":
        props = _page(client, f"props?{urlencode({'model': about['id'], 'autoload': 'false'})}")
        found = {"n_ctx": (props.get("default_generation_settings") or {}).get("n_ctx")}
    else:
        found = _ask_ollama(client, about["id"]) or _ask_lm_studio(client, about["id"])
    meta = (about.get("meta") or {}) | {key: value for key, value in found.items() if value}
    return about | {"meta": meta} if meta else about


def window_of(about: Json) -> int:
    """The window in tokens that a listing states, or 0."""
    loaded = about.get("max_model_len") or (about.get("meta") or {}).get("n_ctx")
    if about.get("owned_by") == "llamacpp":  # Its router also lists the longest possible window.
        return int(loaded or 0)
    return int(loaded or about.get("context_length") or 0)


def template_takes_tools(client: openai.OpenAI, about: Json) -> bool:
    """False if llama.cpp says that the model's chat template has no place for tools or for calls.

    It would drop them in silence. Other servers refuse such a request, before they read it.
    """
    if about.get("owned_by") != "llamacpp":
        return True
    can = _page(client, f"props?{urlencode({'model': about['id']})}").get("chat_template_caps")
    return all((can or {}).get(name, True) for name in ("supports_tools", "supports_tool_calls"))


def in_ollama(client: openai.OpenAI, path: str, name: str) -> Json:
    """A model's entry in `api/tags`, which lists all models, or in `api/ps`, the loaded ones."""
    names = (name.lower(), f"{name.lower()}:latest")
    return next((m for m in _models(client, path) if str(m.get("name")).lower() in names), {})


def _ask_ollama(client: openai.OpenAI, name: str) -> Json:
    if not (listed := in_ollama(client, "api/tags", name)):
        return {}
    size = _parameters((listed.get("details") or {}).get("parameter_size"))
    window = in_ollama(client, "api/ps", name).get("context_length")
    return {"n_params": size, "n_ctx": window or _window_in_modelfile(client, name)}


def _window_in_modelfile(client: openai.OpenAI, name: str) -> int | None:
    """The window that Ollama will load a model with, if the model has its own `num_ctx`."""
    shown = _page(client, "api/show", {"model": name})
    if not (chosen := re.search(r"(?m)^num_ctx\s+(\d+)", shown.get("parameters") or "")):
        return None
    facts = shown.get("model_info") or {}
    trained = facts.get(f"{facts.get('general.architecture')}.context_length")
    return min(int(chosen[1]), int(trained or chosen[1]))


def _ask_lm_studio(client: openai.OpenAI, name: str) -> Json:
    """It can load a model several times, each under an id and with a window of its own."""
    for model in _models(client, "api/v1/models"):
        loaded = model.get("loaded_instances") or []
        named = [instance for instance in loaded if instance.get("id") == name]
        if named or model.get("key") == name:
            windows = [(each.get("config") or {}).get("context_length") for each in named or loaded]
            size = _parameters(model.get("params_string"))
            return {"n_params": size, "n_ctx": min(filter(None, windows), default=None)}
    return {}


def _parameters(written: object) -> float | None:
    """The number that `20.9B` or `270M` stands for."""
    return size_of({"id": str(written)})


def _models(client: openai.OpenAI, path: str) -> list[Json]:
    models = _page(client, path).get("models")
    return [each for each in models if isinstance(each, dict)] if isinstance(models, list) else []


def _page(client: openai.OpenAI, path: str, body: Json | None = None) -> Json:
    """A page that one kind of server has. It is empty on any other. A `body` is sent by POST."""
    url = str(client.base_url).removesuffix("v1/") + path
    client = client.with_options(max_retries=0, timeout=5)
    options: openai.RequestOptions = {"follow_redirects": False}  # Only to the user's server.
    try:
        if body:
            page = client.post(url, body=body, cast_to=object, options=options)
        else:
            page = client.get(url, cast_to=object, options=options)
    except FAULTS:
        return {}
    return page if isinstance(page, dict) else {}
