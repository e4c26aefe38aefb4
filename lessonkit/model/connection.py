"""`connect()`: an ordinary OpenAI client for the chosen model."""

import ipaddress
import os
import re
from typing import Any
from urllib.parse import urlsplit

import openai

from lessonkit import settings
from lessonkit.errors import LessonkitError
from lessonkit.model.client import Client
from lessonkit.model.faults import FAULTS, Retries
from lessonkit.model.servers import with_details

PRACTICE = "practice"


def connect(model: str | None = None, base_url: str | None = None) -> Client:
    """A client for a server that you name, or else for the course's own, started if need be."""
    model, base_url = settings.choose(model, base_url)
    if not base_url:
        from lessonkit.model.launch import local_client

        if not model:
            print("No model is set up, so replies are scripted. `lessonkit setup` gets a real one.")
        return local_client(model or PRACTICE)
    url = tidy_address(base_url)
    return Client(
        base_url=url,
        # Never None: the client would then send the user's OPENAI_API_KEY to this server.
        api_key=os.environ.get("LESSONKIT_API_KEY", "").strip() or "none",
        http_client=openai.DefaultHttpxClient(trust_env=not is_loopback(urlsplit(url).hostname)),
    )


def tidy_address(typed: str) -> str:
    """`localhost:11434`, or a whole URL pasted from a server's manual, as a base URL."""
    address = re.sub(r"^:?(\d+)$", r"localhost:\1", typed.strip().strip("\"'<>"))
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        has_host = url.hostname and url.port != 0 and " " not in url.netloc
        if url.scheme not in ("http", "https") or not has_host:
            raise ValueError
    except ValueError:
        raise LessonkitError(
            f"{typed!r} is not a server's address.", "Write it like http://localhost:11434/v1."
        ) from None
    path = re.sub(r"/(chat/completions|completions|models)$", "", url.path.rstrip("/"))
    path = "/v1" if re.fullmatch(r"|/api(/chat|/generate|/tags)?", path) else path
    # Servers print 0.0.0.0 as their address, but Windows can't connect to it.
    host = re.sub(r"^0\.0\.0\.0\b", "127.0.0.1", url.netloc)
    return f"{url.scheme}://{host}{path}"


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")


def describe(client: openai.OpenAI, name: str | None) -> dict[str, Any]:
    """What a server says about one of its models, or about its only chat model."""
    models = _listed_models(client)
    if name:
        names = (name, f"{name}:latest")  # Ollama lists a name with its tag.
        listed = next((model for model in models if model.get("id") in names), {})
        return with_details(client, listed | {"id": name})
    models = [model for model in models if "embed" not in model["id"].lower()]
    if len(models) != 1:
        offered = ", ".join(model["id"] for model in models[:20]) or "no model"
        raise LessonkitError(
            f"The server at {client.base_url} offers {offered}.",
            "Choose a model with --model or LESSONKIT_MODEL.",
        )
    return with_details(client, models[0])


def _listed_models(client: openai.OpenAI) -> list[dict[str, Any]]:
    retries = Retries(client.base_url)
    while True:
        try:
            body = client.with_options(max_retries=0).get("/models", cast_to=object)
            return (body.get("data") or []) if isinstance(body, dict) else []
        except FAULTS as error:
            if getattr(error, "status_code", None) in (404, 405, 501):  # It need not list them.
                return []
            retries.wait(error)
