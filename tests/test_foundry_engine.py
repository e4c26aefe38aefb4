"""What the real runtime does with a cache and a temperature, as the puppet tells it."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import puppet
import pytest

from lessonkit.server import catalog

pytestmark = pytest.mark.skipif(not catalog.installed(), reason="Foundry Local is not installed.")
OFF, ON = {"reasoning_effort": "none"}, {"reasoning_effort": "high"}
# How the puppet is made, what each request adds, and whether Foundry ever uses its cache.
CACHES = {
    "a plain model": ({"reasons": False}, ON, True),
    "thinking is off": ({}, OFF, True),
    "thinking is on": ({}, ON, False),
    "thinking is left to the model": ({}, {}, False),
    "the history lacks the empty thought": ({"template": puppet.FORGETFUL_TEMPLATE}, OFF, False),
}
# The same, and whether the replies differ. Each build has top_k 1.
TOSSES = {
    "kept": ({}, {"temperature": 0.7}, True),
    "not kept": ({}, {"temperature": 0.7, "stop": "x"}, True),
    "no temperature": ({}, {}, False),
    "the caller's top_k": ({}, {"temperature": 0.7, "top_k": 1}, False),
    "Qwen3": ({"family": "qwen3"}, {}, True),
    "Qwen3 at 0": ({"family": "qwen3"}, {"temperature": 0}, False),
}


def ask(engine, texts, options):
    roles = ["user", "assistant"]
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
    *pieces, finish = engine.reply({"messages": messages, "max_tokens": 9, **options})
    return "".join(piece for piece in pieces if isinstance(piece, str)), finish.cached_tokens


def wander(engine, options):
    """Go on with a conversation, and sometimes back. Gives what each TELL said, and our count."""
    dice, texts, told = random.Random(1), [], []
    for _ in range(80):
        if dice.random() < 0.3 or len(texts) > 12:
            texts = texts[: 2 * dice.randint(0, len(texts) // 2)]
        # The reply to Hello is one token as it is written, and many when it is read back.
        texts.append(dice.choice([puppet.TELL] * 3 + ["Hello"]))
        reply, cached = ask(engine, texts, options)
        if texts[-1] == puppet.TELL:
            told.append((reply == puppet.FROM_CACHE, cached > 0))
        texts.append(reply)
    return told


def toss(engine, options):
    return list({ask(engine, [puppet.TOSS], OFF | options)[0] for _ in range(30)})


def run_all(folder):
    catalog.manager()
    from lessonkit.server.foundry import Foundry

    found = {}
    for cases, act in ((CACHES, wander), (TOSSES, toss)):
        for name, (build, options, _) in cases.items():
            model, window = catalog.load(str(puppet.make(folder / name, window=2048, **build)))
            found[name] = act(Foundry(model, "puppet", window), options)
    return found


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """Foundry starts only once in a process, so it gets one of its own."""
    home = tmp_path_factory.mktemp("home")
    with puppet.Catalog() as listing:
        variables = {"LESSONKIT_HOME": str(home), "LESSONKIT_CATALOG_URL": listing.url}
        printed = subprocess.check_output([sys.executable, __file__], env=os.environ | variables)
        listing.shutdown()
    return json.loads(printed)


@pytest.mark.parametrize("name", CACHES)
@pytest.mark.slow
def test_reuse_is_reported_when_it_happened_and_only_then(found, name):
    used, reported = zip(*found[name], strict=True)
    assert reported == used
    assert any(used) == CACHES[name][2]


@pytest.mark.parametrize("name", TOSSES)
def test_temperature_works_on_a_build_with_top_k_1(found, name):
    differ = TOSSES[name][2]
    assert set(found[name]) == ({puppet.HEADS, puppet.TAILS} if differ else {puppet.HEADS})


if __name__ == "__main__":
    print(json.dumps(run_all(Path(os.environ["LESSONKIT_HOME"]))))
