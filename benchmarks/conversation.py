"""A six-step conversation with tool results: the course's server against Foundry's web service.

    python benchmarks/conversation.py MODEL_FOLDER

Each request goes to the course's server and then, unchanged, to the web service, so that both
meet the same load. The replies in the history are the model's own. The files to read are fixed.
"""

import argparse
import json
import os
import shutil
import socket
import tempfile
import time
from pathlib import Path

from lessonkit.jobs.ask import LOOP as SYSTEM
from lessonkit.model.chat import Model
from lessonkit.model.launch import make_room
from lessonkit.model.reply import Message
from lessonkit.paths import material
from lessonkit.project.sandbox import Sandbox
from lessonkit.server import catalog
from lessonkit.tools.files import file_tools

ALIAS = "measured"
MAX_TOKENS = 300
FILES = [
    "tests/test_pricing.py",
    "tests/test_checkout.py",
    "stockroom/shipping.py",
    "stockroom/pricing.py",
    "stockroom/checkout.py",
]
ORDERS = [f"Read {name}." for name in FILES] + ["Which file was the last? One line."]


def add_to_catalog(folder: Path, home: Path) -> None:
    """The web service serves no plain folder, so make this one look like an earlier download."""
    cache, name = home / "foundry" / "cache" / "models", f"{ALIAS}-generic-cpu"
    copy = Path(shutil.copytree(folder, cache / "Local" / name))
    (copy / "inference_model.json").write_text(json.dumps({"Name": f"{name}:1"}), "utf-8")
    entry = {"id": f"{name}:1", "name": name, "version": 1, "alias": ALIAS, "uri": "local://"}
    kind = {"providerType": "AzureFoundry", "modelType": "ONNX", "task": "chat-completion"}
    runtime = {"deviceType": "CPU", "executionProvider": "CPUExecutionProvider"}
    models = [{**entry, **kind, "publisher": "Local", "runtime": runtime}]
    listing = {"version": 1, "savedAtUnix": int(time.time()), "models": models}
    (cache / "foundry.modelinfo.json").write_text(json.dumps(listing), "utf-8")


def compare(ours: Model, theirs: Model) -> None:
    sandbox = Sandbox(material("sample_project"))
    tools = file_tools(sandbox)
    history: list[Message] = [{"role": "system", "content": SYSTEM}]
    kept = fresh = 0.0
    print("step  prompt  reply  lessonkit  web service  same reply")
    for step, order in enumerate(ORDERS):
        history.append({"role": "user", "content": order})
        started = time.perf_counter()
        reply = ours.chat(history, tools, max_tokens=MAX_TOKENS)
        middle = time.perf_counter()
        other = theirs.chat(reply.sent, max_tokens=MAX_TOKENS)
        first, second = middle - started, time.perf_counter() - middle
        assert other.sent == reply.sent
        kept, fresh = kept + first, fresh + second
        sizes = f"{step + 1:4}{reply.prompt_tokens:8}{reply.completion_tokens:7}"
        print(f"{sizes}{first:10.1f}s{second:12.1f}s  {reply.raw == other.raw}", flush=True)
        history.append(reply.message)
        if step < len(FILES):
            text = sandbox.read(FILES[step])
            history.append({"role": "tool", "tool_call_id": "", "content": text})
    print(f"{'in all':19}{kept:10.1f}s{fresh:12.1f}s  {fresh / kept:.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="made by scripts/convert_model.py")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/asset-gallery/v1.0/models"
        os.environ.update(LESSONKIT_HOME=home, LESSONKIT_CATALOG_URL=url, LESSONKIT_BASE_URL="")
        add_to_catalog(folder, Path(home))
        ours = Model(ALIAS, tool_mode="prompt")
        (served, _), manager = catalog.load(ALIAS), catalog.manager()
        manager.start_web_service()
        try:
            assert manager.urls
            compare(ours, Model(served.id, base_url=manager.urls[0], tool_mode="prompt"))
        finally:
            manager.stop_web_service()
            make_room(ALIAS)


if __name__ == "__main__":
    main()
