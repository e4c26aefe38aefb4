"""aider on the requests of `eval --suite change`, with the same model, server and judges.

    python benchmarks/changing_aider.py PATH_OF_AIDER [--seconds S] [NAME...]

Install aider in a virtual environment of its own. It is given the right file, which `chat` has to
find, and no repository map, which would only make its prompt longer. Each row has the size of its
first request. A request that can't fit the window, by a low estimate, is not sent.
"""

import argparse
import json
import os
from pathlib import Path

from lessonkit import Model
from lessonkit.jobs.evaluation.formats import Request
from lessonkit.jobs.evaluation.judging import fault_in
from lessonkit.jobs.evaluation.tasks import load_tasks
from lessonkit.patching.workspace import Workspace
from lessonkit.process import run_limited, scratch_folder

OFFLINE = "--no-analytics --no-check-update --no-show-release-notes --no-detect-urls"
PLAIN = "--yes-always --no-git --map-tokens 0 --no-suggest-shell-commands --no-pretty"
CHARACTERS_A_TOKEN = 5  # More than any tokenizer gets from code.


def run_aider(aider: str, model: Model, root: Path, words: list[str], seconds: float) -> bytes:
    name = f"openai/{model.name}"
    with scratch_folder() as home:
        about = {"max_input_tokens": model.context_tokens, "litellm_provider": "openai"}
        (home / "model.json").write_text(json.dumps({name: about}), "utf-8")
        env = os.environ | {
            "HOME": str(home),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "OPENAI_API_BASE": str(model.client.base_url),
            "OPENAI_API_KEY": model.client.api_key,
        }
        command = [aider, "--model", name, "--model-metadata-file", str(home / "model.json")]
        ended = run_limited(
            [*command, *OFFLINE.split(), *PLAIN.split(), *words], root, env, seconds
        )
    if ended.limit:
        raise TimeoutError(ended.output.decode(errors="replace")[-300:])
    return ended.output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("aider")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=float, default=300, help="0 gives only the sizes")
    given, model = parser.parse_intermixed_args(), Model()
    for task in load_tasks("change"):
        request = task.goal
        assert isinstance(request, Request)
        if given.names and task.name not in given.names:
            continue
        with Workspace(task.project) as copy:
            prompt = run_aider(given.aider, model, copy.root, [request.file, "--show-prompts"], 120)
            outcome = "not tried"
            if len(prompt) / CHARACTERS_A_TOKEN > model.context_tokens:
                outcome = "too long for the window"
            elif given.seconds:
                words = [request.file, "--message", request.request]
                try:
                    run_aider(given.aider, model, copy.root, words, given.seconds)
                    outcome = fault_in(task.changes_in(copy.root), task) or "passed"
                except TimeoutError as error:
                    outcome = f"out of time, at {str(error)!r}"
        print(f"{task.name:32}{len(prompt):8,} characters  {outcome}", flush=True)


if __name__ == "__main__":
    main()
