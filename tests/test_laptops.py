"""Little memory, a download that is stopped, and Windows as far as it can be acted out here."""

import _thread
import json
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from lessonkit.course import doctor
from lessonkit.errors import LessonkitError
from lessonkit.model import launch
from lessonkit.server import catalog, machine, window


def config(layers, heads, head_size, tokens, family="qwen2", **more):
    decoder = {"num_hidden_layers": layers, "num_key_value_heads": heads, "head_size": head_size}
    return {
        "model": {"context_length": tokens, "decoder": decoder | more, "type": family},
        "search": {"max_length": tokens},
    }


QWEN_1_5B, QWEN_7B = config(28, 2, 128, 32_768), config(28, 4, 128, 32_768)
SMOLLM2 = config(24, 32, 64, 8192)


@pytest.fixture
def memory(monkeypatch):
    def have(gigabytes):
        total = int(gigabytes * 2**30)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=total))

    have(16)
    return have


@pytest.mark.parametrize(
    ("model", "gigabytes", "tokens", "kept"),
    [
        (QWEN_1_5B, 7.6, 11_264, 2),
        (QWEN_1_5B, 64, 18_432, 2),
        (QWEN_7B, 7.6, 8192, 1),
        (QWEN_7B, 15.5, 9216, 2),
        (config(32, 4, 256, 262_144, "qwen3_5"), 15.5, 16_384, 2),
        (config(24, 2, 256, 262_144, "qwen3_5_text"), 15.5, 43_008, 2),
        (config(36, 8, 128, 40_960, "qwen3"), 15.5, 7168, 1),
        (config(16, 8, 64, 99_999, layer_types=["conv", "full_attention"] * 8), 15.5, 32_768, 2),
        (SMOLLM2, 24, 5120, 2),
        (SMOLLM2, 15.5, 5120, 1),
        (SMOLLM2, 7.6, 4096, 1),
        (SMOLLM2, 4, 4096, 0),
        (config(2, 2, 64, 2048), 8, 2048, 2),
    ],
)
def test_the_window_fits_the_machine(memory, model, gigabytes, tokens, kept):
    memory(gigabytes)
    planned = window.plan(model)
    assert (planned.tokens, planned.kept) == (tokens, kept)
    assert planned.kept * planned.size <= max(2, gigabytes / 6) * 2**30


@pytest.mark.parametrize(("chosen", "tokens"), [(600, 9216), (20_000, 20_000), (99_999, 32_768)])
def test_a_larger_window_can_be_asked_for(memory, monkeypatch, chosen, tokens):
    monkeypatch.setenv("LESSONKIT_CONTEXT", str(chosen))
    assert window.plan(QWEN_7B).tokens == tokens


def test_a_load_that_fails_or_is_killed_leaves_the_models_own_window(memory, tmp_path):
    path, written = tmp_path / window.CONFIG, json.dumps(QWEN_7B)
    path.write_text(written)
    killed = window.capped(path)
    assert killed.__enter__().tokens == json.loads(path.read_text())["search"]["max_length"] == 9216
    assert window.read_config(path) == QWEN_7B
    with pytest.raises(OSError), window.capped(path):
        raise OSError
    assert [file.read_text() for file in tmp_path.iterdir()] == [written]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda left: left | {"threads": 2}, QWEN_7B | {"threads": 2}),
        (lambda left: SMOLLM2, SMOLLM2),
        (lambda left: config(28, 4, 128, 2048), config(28, 4, 128, 2048)),
        (lambda left: config(2, 2, 64, 9216), config(2, 2, 64, 9216)),
    ],
    ids=["another setting", "another model", "another window", "a model with the cap's window"],
)
def test_a_change_after_a_killed_load_is_kept(memory, tmp_path, edit, expected):
    path = tmp_path / window.CONFIG
    path.write_text(json.dumps(QWEN_7B))
    killed = window.capped(path)
    killed.__enter__()
    path.write_text(json.dumps(edit(json.loads(path.read_text()))))
    assert window.read_config(path) == expected
    with window.capped(path):
        pass
    assert [json.loads(file.read_text()) for file in tmp_path.iterdir()] == [expected]


def test_a_folder_that_may_only_be_read_keeps_its_window(memory, tmp_path, monkeypatch):
    def refuse(path, data):
        raise LessonkitError("Could not write.", "")

    monkeypatch.setattr(window, "write_whole", refuse)
    (tmp_path / window.CONFIG).write_text(json.dumps(QWEN_7B))
    with window.capped(tmp_path / window.CONFIG) as planned:
        assert (planned.tokens, planned.kept) == (32_768, 1)


def listed(download):
    info = SimpleNamespace(file_size_mb=3, name="tiny-cpu")
    return SimpleNamespace(alias="tiny", info=info, download=download)


def test_ctrl_c_stops_a_download(home):
    home.mkdir()
    stopped = threading.Event()

    def download(progress, cancel):
        _thread.interrupt_main()
        if cancel.wait(20):
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        catalog.download(listed(download), print)
    assert stopped.is_set()


def test_a_resumed_download_needs_only_the_disk_that_it_lacks(home, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=2**20))
    model, seen = listed(lambda progress, cancel: progress(100)), []
    with pytest.raises(LessonkitError, match="of disk"):
        catalog.download(model, seen.append)
    begun = home / "foundry/cache/models/Microsoft/tiny-cpu-4/v4"
    begun.mkdir(parents=True)
    (begun / "model.onnx.data").write_bytes(bytes(3 * 2**20))
    catalog.download(model, seen.append)
    assert seen == [100]


@pytest.mark.parametrize(
    "code", ["raise ImportError('DLL load failed while importing it')", "import os; os._exit(5)"]
)
def test_doctor_imports_and_names_the_missing_runtime(tmp_path, monkeypatch, code):
    name = f"compiled_{len(code)}"
    (tmp_path / f"{name}.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(doctor, "COMPILED", (name,))
    monkeypatch.setattr(machine, "WINDOWS", True)
    check = doctor._packages()
    assert check.ok is False and "Visual C++" in check.cure


def test_a_home_with_an_accent_goes_by_its_short_name_or_gets_a_cure(tmp_path, monkeypatch):
    (tmp_path / "José").mkdir()
    home = tmp_path / "José" / "not yet made"
    monkeypatch.setattr(machine, "WINDOWS", True)
    monkeypatch.setattr(machine, "_short_name", lambda path: path.replace("José", "JOS~1"))
    assert Path(machine.ascii_path(home)) == tmp_path / "JOS~1" / "not yet made"
    assert machine.accent_advice(home) == ""
    monkeypatch.setattr(machine, "_short_name", lambda path: path)  # A disk with no short names.
    assert "LESSONKIT_HOME" in machine.accent_advice(home)


def test_a_disowned_server_is_no_descendant_of_the_kernel(home, tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "DISOWN", True)
    server = psutil.Process(launch.find_or_start("practice")["pid"])
    assert server not in psutil.Process().children(recursive=True)
    launch.make_room("practice")
    with pytest.raises(LessonkitError, match="has no genai_config.json"):
        launch.find_or_start(str(tmp_path))
