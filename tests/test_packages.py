"""Scoring on releases of real packages, which are fetched from an index on loopback."""

import hashlib
import io
import json
import re
import shutil
import tarfile
import threading
import tomllib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from scripted import say

from lessonkit import LessonkitError, evaluate
from lessonkit.jobs.evaluation import archives
from lessonkit.jobs.evaluation.formats import Questions
from lessonkit.paths import material

CODE = b"MAX_SIZE = 23\n\n\ndef check_size(size):\n    if size > MAX_SIZE:\n        raise TooBig\n"


@pytest.fixture
def archive(tmp_path, home, monkeypatch):
    folder = tmp_path / "index" / "demo"
    folder.mkdir(parents=True)
    file = folder / "demo-1.0.tar.gz"
    with tarfile.open(file, "w:gz") as tar:
        member = tarfile.TarInfo("demo-1.0/demo.py")
        member.size = len(CODE)
        tar.addfile(member, io.BytesIO(CODE))
    hashes = {"sha256": hashlib.sha256(file.read_bytes()).hexdigest()}
    listed = {"files": [{"filename": file.name, "url": file.name, "hashes": hashes}]}
    (folder / "index.html").write_text(json.dumps(listed))
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(archives, "INDEX", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_questions_of_format_2_are_asked_of_the_release(archive, endpoint, tmp_path):
    shutil.copy(Path(__file__).parent / "stored/questions-2.toml", tmp_path / "questions.toml")
    endpoint.play(say("It raises demo.TooBig."), say("It is 23."))
    told = []
    scores = evaluate("ask", endpoint.model(), tasks=tmp_path, progress=told.append)
    assert scores.counts() == {"passed": 2, "right_source": 1} and "from PyPI" in told[0]
    *_, answered, asked = endpoint.requests[1]["messages"]
    assert answered["content"] == "It raises demo.TooBig." and "MAX_SIZE = 23" in asked["content"]


@pytest.mark.parametrize(
    ("release", "said"),
    [("demo==1.0", "damaged"), ("demo==2", "no source"), ("none==1", "404"), ("../x", "names no")],
)
def test_a_release_that_cannot_be_had_leaves_nothing(archive, home, release, said):
    archive.write_bytes(b"other")
    with pytest.raises(LessonkitError, match=said):
        archives.source_of(release)
    assert list(home.glob("packages/*")) == []


def test_no_reported_question_is_a_tuning_question_or_in_a_lesson():
    def asked(split):
        files = material("tasks").glob(f"{split}/**/questions.toml")
        listed = [Questions(**tomllib.loads(file.read_text("utf-8"))) for file in files]
        return {question.ask for each in listed for question in each.questions}

    lessons = "".join(file.read_text("utf-8") for file in material("notebooks").glob("*.ipynb"))
    assert len(asked("reporting")) > 20 and not asked("reporting") & asked("tuning")
    for question in asked("reporting"):
        for words in [question, *re.findall(r"(?:is|of) [A-Z]+_[A-Z_]+\?", question)]:
            assert words not in lessons
