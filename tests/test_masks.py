"""A mask keeps its value for a whole chat. One whose value is not certain is refused."""

import json
import random
import re

import pytest
from scripted import call, say

from lessonkit import Chat, Memory, Sandbox, ToolError, edit_tools, file_tools
from lessonkit.codemap.evidence import evidence
from lessonkit.codemap.folder import folder_for
from lessonkit.codemap.map import CodeMap
from lessonkit.patching.patch import Patch
from lessonkit.project.masks import Masks
from lessonkit.tools.structure import structure_tools

PASSWORD = 'DB_PASSWORD = "made-up-plover-9000"\n'
TOKEN = 'API_TOKEN = "made-up-heron-7731"\n'
OTHER = 'DB_PASSWORD = "made-up-wren-4410"\n'
SHOWN = 'DB_PASSWORD = "<masked-1>"\nAPI_TOKEN = "<masked-2>"\n'
MORE = "TIMEOUT = 5\n"


@pytest.fixture
def root(project):
    return project({"conf.py": PASSWORD + TOKEN, "another.py": OTHER})


def read_and_write(sandbox):
    return file_tools(sandbox)[1], edit_tools(sandbox)[0]


def say_yes(chat, message):
    return chat.say(message, lambda approval: approval.kind != "tests")


def test_a_second_write(root):
    read, write = read_and_write(Sandbox(root))
    assert read("conf.py") == SHOWN
    first = 'TEST_PASSWORD = "changeme1"\n'
    write("conf.py", first + SHOWN)
    write("conf.py", first + SHOWN + MORE)
    assert (root / "conf.py").read_text() == first + PASSWORD + TOKEN + MORE


@pytest.mark.parametrize("meanwhile", [TOKEN + PASSWORD, TOKEN, "", OTHER + TOKEN + PASSWORD])
@pytest.mark.parametrize("reads_again", [False, True])
def test_the_file_changes_behind_the_models_back(root, meanwhile, reads_again):
    read, write = read_and_write(Sandbox(root))
    read("conf.py")
    (root / "conf.py").write_text(meanwhile)
    if reads_again:
        assert ('API_TOKEN = "<masked-2>"' in read("conf.py")) == bool(meanwhile)
    write("conf.py", SHOWN + MORE)
    assert (root / "conf.py").read_text() == PASSWORD + TOKEN + MORE


def test_a_mask_is_refused_in_any_other_file(root):
    read, write = read_and_write(Sandbox(root))
    read("conf.py")
    assert read("another.py") == 'DB_PASSWORD = "<masked-3>"\n'
    for path in ("another.py", "new.py"):
        with pytest.raises(ToolError, match="Only the user can copy"):
            write(path, 'DB_PASSWORD = "<masked-1>"\n' + MORE)
    assert (root / "another.py").read_text() == OTHER and not (root / "new.py").exists()


def test_a_mask_that_was_never_shown_is_refused(root):
    with pytest.raises(ToolError, match="Read that file"):
        read_and_write(Sandbox(root))[1]("conf.py", SHOWN + MORE)


@pytest.mark.parametrize(
    "line",
    [
        'NEW_PASSWORD = "<masked-1>"\nDB_PASSWORD = "<masked-1>"\n',
        'DB_PASSWORD = "<masked>"\n',
        'DB_PASSWORD = "<masked:1>"\n',
        'NOTE = "<masked-1>"\n',
    ],
)
def test_a_copied_unnumbered_or_exposed_mask_is_refused(root, line):
    read, write = read_and_write(Sandbox(root))
    read("conf.py")
    with pytest.raises(ToolError, match="stands for a credential"):
        write("conf.py", line)


def test_a_mask_that_someone_pastes_into_its_file_is_no_longer_certain(root):
    read, write = read_and_write(Sandbox(root))
    read("conf.py")
    (root / "conf.py").write_text(PASSWORD + 'OLD_PASSWORD = "<masked-1>"\n')
    with pytest.raises(ToolError, match="stands for a credential"):
        write("conf.py", 'OLD_PASSWORD = "<masked-1>"\n')


@pytest.mark.parametrize("path", ["a.yaml", "guesses.yaml"])
def test_a_right_guess_looks_like_a_wrong_one(path):
    def seen_with(password):
        masks, old = Masks(), f"password: {password}\n"
        shown = masks.put_on(old, "a.yaml")
        guesses = "".join(f"password: {guess}\n" for guess in ("tiger", "otter", "zebra"))
        kept, was = (shown, old) if path == "a.yaml" else ("", "")
        saved = masks.take_off(guesses + kept, was, path)
        return masks.put_on(saved + "port: 1\n", path), masks.put_on(old, "a.yaml")

    assert seen_with("otter") == seen_with("heron")


@pytest.mark.parametrize("seed", range(20))
def test_any_line_that_was_ever_shown_is_saved_as_it_was(seed):
    chance, masks, true_lines = random.Random(seed), Masks(), {"a.ini": {}, "b.ini": {}}
    for _ in range(30):
        path = chance.choice(["a.ini", "b.ini"])
        rows = [f"db{n}_password = made-up-{n}{chance.randrange(3)}" for n in range(5)]
        old = "\n".join(chance.sample(rows, 3))
        shown = masks.put_on(old, path)
        true_lines[path] |= zip(shown.split("\n"), old.split("\n"), strict=True)
        chosen = chance.sample(sorted(true_lines[path]), 3)
        saved = masks.take_off("\n".join(chosen), old, path)
        assert saved.split("\n") == [true_lines[path][line] for line in chosen]


def test_the_map_shows_this_chats_masks_and_stores_no_value(root):
    CodeMap(Sandbox(root)).update()  # An earlier chat made it.
    code = CodeMap(Sandbox(root))
    code.sandbox.shown("another.py")
    assert 'API_TOKEN = "<masked-3>"' in str(evidence("What is API_TOKEN?", code))
    (root / "conf.py").write_text(TOKEN + PASSWORD)
    assert 'API_TOKEN = "<masked-3>"' in structure_tools(code)[1]("API_TOKEN")
    stored = [file.read_bytes() for file in folder_for(root).rglob("*") if file.is_file()]
    assert stored and not any(b"heron" in data for data in stored)


def test_a_map_that_was_made_with_fewer_patterns_is_deleted(root):
    folder_for(root).mkdir(parents=True)
    (older := folder_for(root) / "map-3.sqlite3").write_text("PGPASSWORD=heron psql")
    assert CodeMap(Sandbox(root)).definitions("API_TOKEN") and not older.exists()


def test_a_piece_that_is_older_than_its_file_gets_no_number(root):
    code = CodeMap(Sandbox(root))
    [piece] = code.definitions("API_TOKEN")
    (root / "conf.py").write_text(TOKEN + PASSWORD)
    assert "<masked-" not in code.shown(piece).text


def test_a_search_that_shows_no_credential_uses_no_number(root):
    sandbox = Sandbox(root)
    search = file_tools(sandbox)[2]
    evidence("Have a look.", CodeMap(sandbox))
    assert search("wren").startswith("No file")
    assert sandbox.shown("conf.py") == SHOWN
    assert search("<masked-2>") == 'conf.py:2: API_TOKEN = "<masked-2>"'


def test_a_diff_for_a_model_has_no_numbers_and_shows_a_changed_credential():
    patch = Patch({"conf.py": (PASSWORD.encode(), OTHER.encode())})
    assert patch.diff(masked=True).endswith(
        '-DB_PASSWORD = "<masked>"\n+DB_PASSWORD = "<masked>"\n'
    )


def test_a_notebook(project):
    login = 'smtp.login(user, "made-up\\\\wren")\n'
    output = {"output_type": "stream", "name": "stdout", "text": ["password=made-up-lark-5512"]}
    cell = {"cell_type": "code", "metadata": {}, "source": [PASSWORD, login], "outputs": [output]}
    root = project({"a.ipynb": json.dumps({"cells": [cell], "nbformat": 4}, indent=1)})
    code = CodeMap(sandbox := Sandbox(root))
    read, write = read_and_write(sandbox)
    shown = read("a.ipynb")
    assert "made-up" not in shown + sandbox.shown("a.ipynb")
    pieces = "".join(code.shown(piece).text for piece in code.pieces("a.ipynb"))
    assert re.findall("<masked.*?>", pieces) == ["<masked-1>", "<masked-2>"]
    for more in ("", MORE):
        write("a.ipynb", f"# %% [code]\n{OTHER}{more}{shown}")
    assert json.loads((root / "a.ipynb").read_text())["cells"][1]["source"] == [PASSWORD, login]


def test_a_mask_keeps_its_value_after_undo(project, endpoint):
    root = project({"conf.py": PASSWORD + TOKEN})
    chat, read = Chat(root, endpoint.model()), call("read_file", path="conf.py")
    swapped = "".join(reversed(SHOWN.splitlines(keepends=True)))
    endpoint.play(read, call("write_file", path="conf.py", content=swapped), read, say("Done."))
    say_yes(chat, "Swap the lines.")
    assert (root / "conf.py").read_text() == TOKEN + PASSWORD
    chat.command("/undo")
    assert (root / "conf.py").read_text() == PASSWORD + TOKEN
    endpoint.play(read, call("write_file", path="conf.py", content=swapped + MORE), say("Done."))
    say_yes(chat, "Again, with a timeout.")
    assert (root / "conf.py").read_text() == TOKEN + PASSWORD + MORE


def test_a_change_to_a_function_that_evidence_showed(project, endpoint):
    code = 'def send(smtp):\n    smtp.login("me", "made-up-lark-5512")\n    return 1\n'
    root = project({"mail.py": code, "another.py": OTHER})

    def copies_the_function(request):
        if request["messages"][-1]["role"] == "tool":
            return say("Done.")
        [mask] = re.findall(r'login\("me", "(.*?)"', request["messages"][-1]["content"])
        new = code.replace("made-up-lark-5512", mask).replace("return 1", "return 2")
        return call("write_file", path="mail.py", content=new)

    endpoint.play(copies_the_function)
    say_yes(Chat(root, endpoint.model(), new_test=False), "Make `send` return 2.")
    assert (root / "mail.py").read_text() == code.replace("return 1", "return 2")


def test_a_mask_from_an_earlier_process_is_refused(project, endpoint):
    root = project({"conf.py": PASSWORD + TOKEN})
    read = call("read_file", path="conf.py")
    endpoint.play(read, say(f"It has:\n{SHOWN}"))
    say_yes(Chat(root, endpoint.model(), memory=Memory("work")), "What is there?")
    (root / "conf.py").write_text(TOKEN + PASSWORD)
    recalled = Memory("work").recall(endpoint.model())[-1]["content"].removeprefix("It has:\n")
    write = call("write_file", path="conf.py", content=f"{recalled}\n{MORE}")
    endpoint.play(read, write, say("I can't."))
    run = say_yes(Chat(root, endpoint.model(), memory=Memory("work")), "Go on.")
    assert "can't be put in conf.py" in run.calls[1].result
    assert (root / "conf.py").read_text() == TOKEN + PASSWORD
