"""`OWNER/REPO:QUANT`, against a stand-in for Hugging Face on loopback."""

import hashlib
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from lessonkit import LessonkitError, Model, settings
from lessonkit.course import probe
from lessonkit.gguf import hub
from lessonkit.model import launch

SPEC, NAME = "someone/Tiny-GGUF:Q4_K_M", "Tiny-Q4_K_M.gguf"
WEIGHTS = random.Random(0).randbytes(300_000)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        files, server = self.server.files, self.server
        if self.headers["Authorization"] != "Bearer made-up":
            return self.send(401, b"")
        if self.path.startswith("/api/models/someone/Tiny-GGUF"):
            about = {"id": "someone/Tiny-GGUF", "sha": "a" * 40, "cardData": {"license": "mit"}}
            about["siblings"] = [listed(name, data) for name, data in files.items()]
            return self.send(200, json.dumps(about).encode())
        if self.path.startswith(start := f"/someone/Tiny-GGUF/resolve/{'a' * 40}/"):
            return self.send(302, b"", Location=f"/files/{self.path.removeprefix(start)}")
        if not self.path.startswith("/files/"):
            return self.send(401, b"")
        have = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        server.starts.append(have)
        data = files[self.path.removeprefix("/files/")]
        status, data = (206, data[have:]) if server.ranges else (200, data)
        self.send(status, data, server.cuts.pop(0) if server.cuts else None)

    def send(self, status, data, cut=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[:cut])


def listed(name, data):
    lfs = {"size": len(data), "sha256": hashlib.sha256(data).hexdigest(), "pointerSize": 134}
    return {"rfilename": name, "size": len(data), "lfs": lfs}


@pytest.fixture
def site(home, monkeypatch):
    """`cuts` are the bytes after which the next downloads break off."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.cuts, server.starts, server.ranges = {NAME: WEIGHTS}, [], [], True
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_TOKEN", "made-up")  # in place of the user's own
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("bar", [True, False])
def test_a_download_goes_on_by_itself_and_on_the_next_run(site, capsys, ranges, bar):
    site.cuts, site.ranges = [100_000, 150_000, 0], ranges
    with pytest.raises(LessonkitError, match="broke off"):
        hub.download(SPEC, bar)
    assert hub.model_file(SPEC) is None and "licence mit" in capsys.readouterr().err
    assert hub.download(SPEC, bar).read_bytes() == WEIGHTS
    reached = 250_000 if ranges else 150_000
    assert site.starts == [0, 100_000, reached, reached]


def test_a_file_that_changed_between_two_tries_is_not_kept(site):
    site.cuts = [100_000, 0]
    with pytest.raises(LessonkitError, match="broke off"):
        hub.download(SPEC, False)
    site.files[NAME] = WEIGHTS[::-1]
    with pytest.raises(LessonkitError, match="damaged"):
        hub.download(SPEC, False)
    assert hub.download(SPEC, False).read_bytes() == WEIGHTS[::-1]


PARTS = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"]
NAMES = "m-Q4_K_M m-UD-Q4_K_M m-IQ4_XS m-BF16 mmproj-F16 m.q5_0 m.q5_0-00001-of-00001 m-UD-Q6_K"


@pytest.mark.parametrize(
    ("quant", "fetched"),
    [
        ("q4_k_m", ["m-Q4_K_M.gguf"]),
        ("UD-Q4_K_M", ["m-UD-Q4_K_M.gguf"]),
        ("Q6_K", ["m-UD-Q6_K.gguf"]),
        ("Q5_0", ["m.q5_0.gguf"]),
        ("Q8_0", [part.removeprefix("Q8_0/") for part in PARTS]),
        *[(quant, None) for quant in ("F16", "Q4_K", "Q4_XS")],
    ],
)
def test_the_quant_chooses_the_files(site, quant, fetched):
    site.files = dict.fromkeys([*PARTS, *(f"{name}.gguf" for name in NAMES.split())], b"GGUF")
    if fetched:
        first = hub.download(f"someone/Tiny-GGUF:{quant}", False)
        assert sorted(file.name for file in first.parent.iterdir()) == fetched
    else:
        with pytest.raises(LessonkitError, match="It has: .*m-IQ4_XS"):
            hub.download(f"someone/Tiny-GGUF:{quant}", False)


def test_what_cannot_be_had_is_refused_before_the_download(site, cli, monkeypatch):
    with pytest.raises(LessonkitError, match="(?s)status 401.*Check the name"):
        hub.download("someone/Other:Q4_0", False)
    assert "OWNER/REPO:QUANT" in cli("setup", "--model", "someone/Tiny-GGUF").err
    assert "not downloaded yet" in cli("doctor", "--model", SPEC).out
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(LessonkitError, match="GB free"):
        hub.download(SPEC, False)
    assert not site.starts


def test_setup_brings_up_a_split_model_which_then_needs_no_network(
    site, cli, needs, tmp_path, monkeypatch
):
    needs(find_spec("gguf") and find_spec("xllamacpp"), "pip install -r requirements-dev.txt")
    import tiny_gguf

    tiny_gguf.write(tmp_path / NAME, tensors_per_part=5)
    site.files = {file.name: file.read_bytes() for file in tmp_path.glob("*.gguf")}
    monkeypatch.setattr(probe, "try_model", lambda model, own_server: [])  # It would only babble.
    try:
        printed = cli("setup", "--model", SPEC)
        assert printed.status == 0 and "Saved: Tiny-Q4_K_M." in printed.out
        assert settings.choose() == (SPEC, None) and len(site.starts) == 3
        site.files = {}
        settings.save(settings.Settings(model="saved", base_url="http://127.0.0.1:9/v1"))
        assert Model(SPEC.lower()).name == "Tiny-Q4_K_M"
    finally:
        launch.free_memory()
