"""The finished `my_agent` gets lessonkit's twelve everyday requests, from the same honest model."""

import os
import re
import sys
from itertools import pairwise
from types import SimpleNamespace

import pytest
import test_everyday
from everyday.model import HonestModel, is_side_request
from everyday.projects import SPENT
from everyday.reference import conversation, whole_agent  # noqa: F401
from test_everyday import shell  # noqa: F401

from lessonkit.confine.levels import self_test_fault

pytestmark = pytest.mark.slow

REQUESTS = [name for name in vars(test_everyday) if name.startswith("test_")]
MISSED = "test_a_rename_together_with_a_change"  # The model wants a tool that only lessonkit has.


class User(test_everyday.User):
    def __init__(self, root, model, work):
        self.root, self.model, self.work = root, model, work

    def says(self, message, script, proof):
        self.model.begin(script, wants="files" if proof else "words")
        try:
            answer, stop, report = self.work(message)
        finally:
            assert not self.model.faults, self.model.faults[0]
        reported = re.findall(r"^Proof: (\w+)", "\n".join(report), re.MULTILINE)
        assert (stop, reported) == ("answered", [proof] if proof else []), report
        assert next(self.model.replies, None) is None, "The turn ended before the model had."
        return SimpleNamespace(answer=answer)


@pytest.fixture(params=["qwen3.5:9b", "qwen3.5:2b"])
def user_of(request, whole_agent, project, endpoint, home, monkeypatch):  # noqa: F811
    """Afterwards, each request must have begun with the whole of the one before it."""
    endpoint.models = [{"id": request.param, "max_model_len": 8192}]
    has_a_sandbox = sys.platform == "linux" and not self_test_fault()
    monkeypatch.setenv("LESSONKIT_CONFINE", "auto" if has_a_sandbox else "off")
    monkeypatch.setenv("PATH", os.path.split(sys.executable)[0], prepend=os.pathsep)

    def make(files, test_command=None):
        monkeypatch.chdir(root := project(files))
        endpoint.play(model := HonestModel(root))
        options = ["--yes", *(["--test-command", test_command] if test_command else [])]
        return User(root, model, conversation(whole_agent, endpoint, request.param, *options))

    yield make
    for earlier, later in pairwise(r for r in endpoint.requests if not is_side_request(r)):
        for part in ("tools", "messages"):
            assert later.get(part, [])[: len(earlier.get(part, []))] == earlier.get(part, [])


@pytest.fixture
def user(user_of):
    return user_of(SPENT)


globals().update({name: vars(test_everyday)[name] for name in REQUESTS if name != MISSED})


def test_only_the_rename_is_missed(user):
    assert len(REQUESTS) == 12
    with pytest.raises(AssertionError, match="rename is not on offer"):
        vars(test_everyday)[MISSED](user)
