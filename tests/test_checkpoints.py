"""Writing a patch, recording a command, and taking a turn back: all of it, or nothing."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lessonkit import LessonkitError, Sandbox
from lessonkit.patching import checkpoints, snapshots
from lessonkit.patching.checkpoints import KEPT, ChangedMeanwhile, Checkpoints
from lessonkit.patching.patch import Patch

pytestmark = [
    pytest.mark.usefixtures("home"),
    pytest.mark.skipif(os.name == "nt", reason="The commands and links are POSIX."),
]
STORED = Path(__file__).parent / "stored"
FILES = {"a.txt": "a\n", "b.txt": "b\n", "src/c.bin": b"\0\xff", ".env": "TOKEN=plover-9000\n"}
FILES |= {".gitignore": "*.log\n", "run.log": "started\n"}
BOTH = Patch({"a.txt": (b"a\n", b"A\n"), "b.txt": (b"b\n", None), "new/d.txt": (None, b"d\n")})


@pytest.fixture
def root(project):
    return project(FILES)


def tree(root):
    def contents(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path: (path.lstat().st_mode, contents(path)) for path in root.rglob("*")}


def opened(root):
    return Checkpoints(Sandbox(root))


def run(log, command):
    with log.recording():
        subprocess.run(command, shell=True, cwd=log.root, check=True)


def undone(log):
    """What undo says of each file."""
    return [line for line in log.undo() if not line.startswith(KEPT)]


def kept(home):
    files = (file for file in home.glob("undone/*/**/*") if file.is_file())
    return {"/".join(file.relative_to(home).parts[2:]): file.read_text() for file in files}


def killed(root, code):
    start = "import os, sys\nfrom lessonkit import Sandbox\n"
    start += "from lessonkit.patching.checkpoints import *\nlog = Checkpoints(Sandbox('.'))\n"
    assert subprocess.run([sys.executable, "-c", start + code], cwd=root).returncode == 9


@pytest.mark.parametrize(
    "command",
    [
        "echo x > a.txt; rm b.txt; mkdir -p d/e/__pycache__ empty; touch d/e/f d/e/__pycache__/f",
        "mv src lib; chmod +x a.txt; ln -s b.txt link",
        "rm -r src; echo x > src; rm a.txt; mkdir a.txt; touch a.txt/b",
        "echo x > .env; rm run.log; touch \"$(printf 'caf\\351')\" || true",
        "rm -r src; ln -s ../outside src",
        "ln -sf ../outside/c.bin a.txt; ln -f ../outside/c.bin b.txt",
    ],
)
def test_a_later_chat_undoes_a_command(root, command):
    (root.parent / "outside").mkdir()
    (root.parent / "outside/c.bin").write_text("mine")
    before = tree(root)
    run(opened(root), command)
    assert tree(root) != before
    opened(root).undo()
    assert tree(root) == before
    assert (root.parent / "outside/c.bin").read_text() == "mine"
    assert opened(root).undo() == []


def test_turns_are_undone_one_by_one_and_an_empty_one_is_no_turn(root):
    log, before = opened(root), tree(root)
    log.apply(BOTH)
    run(log, "echo more >> a.txt")
    between = tree(root)
    for command in ("echo x > a.txt; echo y > .env", "true"):
        log.begin_turn()
        run(log, command)
    assert not log.turn_patch()
    assert log.chat_patch().files == {**BOTH.files, "a.txt": (b"a\n", b"x\n")}
    assert undone(log) == ["Restored .env.", "Restored a.txt."]
    assert tree(root) == between
    assert undone(log) == ["Restored a.txt.", "Restored b.txt.", "Removed new/d.txt."]
    assert tree(root) == before and not log.chat_patch()


def test_undo_refuses_to_lose_a_later_edit_and_can_be_tried_again(root):
    log, before = opened(root), tree(root)
    log.apply(BOTH)
    (root / "new/d.txt").write_text("mine")
    edited = tree(root)
    with pytest.raises(LessonkitError, match=r"Nothing was undone, because new/d\.txt has changed"):
        log.undo()
    assert tree(root) == edited
    (root / "new/d.txt").write_text("d\n")
    log.undo()
    assert tree(root) == before


def test_an_edit_of_the_user_in_the_middle_of_a_turn_is_not_undone(root):
    (log := opened(root)).apply(BOTH)
    (root / "a.txt").write_text("mine\n")
    run(log, "echo more >> a.txt")
    with pytest.raises(LessonkitError, match="Nothing was undone"):
        log.undo()


def test_what_the_user_did_to_other_files_modes_and_logs_stays(root):
    run(log := opened(root), "echo x > a.txt; echo ran >> run.log; mkdir new; touch new/x")
    subprocess.run("chmod 700 a.txt; echo mine | tee run.log b.txt new/y", shell=True, cwd=root)
    assert undone(log)[-1] == "Left run.log as it is: it has changed since."
    assert (root / "a.txt").read_text() == "a\n" and (root / "a.txt").stat().st_mode == 0o100700
    assert {(root / name).read_text() for name in ("run.log", "b.txt", "new/y")} == {"mine\n"}


def test_all_that_undo_removes_or_overwrites_is_kept_and_it_says_where(root, home):
    (root.parent / "thesis.txt").write_text("the only copy")
    with (log := opened(root)).recording():
        subprocess.run("mv ../thesis.txt .; echo new > .env", shell=True, cwd=root)
        (root / "a.txt").write_text("saved meanwhile")
    place = Path(log.undo()[-1].removeprefix(KEPT).strip())
    assert kept(home) == {
        "thesis.txt": "the only copy",
        "a.txt": "saved meanwhile",
        ".env": "new\n",
    }
    assert (place / "a.txt").exists() and place.parent.stat().st_mode & 0o077 == 0


def test_nothing_is_undone_if_no_copy_can_be_kept(root, home):
    run(log := opened(root), "echo x > a.txt; echo y > new.txt")
    (home / "undone").write_text("in the way")
    before = tree(root)
    with pytest.raises(LessonkitError, match="Could not write"):
        log.undo()
    assert tree(root) == before


@pytest.fixture
def large(root, monkeypatch):
    """Files that are too large to copy, a repository inside the project, and an environment."""
    monkeypatch.setattr(snapshots, "ROOM", 1000)
    files = {"big.dat": "x" * 2000, "data/big.log": "y" * 2000, "web/app.js": "1"}
    files |= {"web/.git/HEAD": "main", "web/node_modules/a.js": "2", "env/pyvenv.cfg": ""}
    for name, text in (files | {"env/lib.py": "3"}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    "commands",
    [
        ["rm a.txt; cp big.dat copy.dat"],
        ["rm a.txt; mv big.dat moved.dat; mv data old"],
        ["chmod 700 web", "mv web front"],
        ["mv web front; echo 5 > front/app.js", "mkdir apps; mv front apps/ui"],
        ["mv web/.git web/git.bak; mv env env2"],
        ["cp -r web front"],
    ],
)
def test_what_has_no_copy_is_moved_back(root, large, commands):
    log, before = opened(root), tree(root)
    for command in commands:
        run(log, command)
    log.undo()
    assert tree(root) == before


def test_a_repository_that_was_moved_in_stays_in_one_piece(root, large, home):
    (root / "web").rename(root.parent / "web")
    run(log := opened(root), "mv ../web .")
    log.undo()
    assert kept(home).keys() == {"web/app.js", "web/.git/HEAD", "web/node_modules/a.js"}


@pytest.mark.parametrize(
    "command",
    [
        "rm big.dat; mv web front",
        "mv data old; cp -r web front; rm -r web",
        "mv web old; mkdir -p web/.git",
        "mv web old; ln -s old web",
        "mv data/big.log data/old.log; echo new > data/big.log",
    ],
)
def test_a_loss_that_undo_cannot_mend_stops_it_and_nothing_moves(root, large, command):
    run(log := opened(root), command)
    before = tree(root)
    with pytest.raises(LessonkitError, match="Nothing was undone"):
        log.undo()
    assert tree(root) == before


def test_an_archive_of_ignored_data_outlives_undo(root, large, home):
    run(log := opened(root), "tar cf data.tar data && rm -r data")
    assert "data/big.log is gone, with no copy." in log.undo()
    assert "y" * 2000 in kept(home)["data.tar"]


def test_undo_does_not_reach_into_git_or_an_environment(root, large):
    run(log := opened(root), "mkdir .git; touch .git/HEAD new.txt; rm env/pyvenv.cfg")
    assert undone(log)[0] == "Removed new.txt."
    assert (root / ".git/HEAD").exists() and (root / "env/lib.py").exists()


def test_a_chat_takes_back_only_its_own_turns(root):
    def write(log, name):
        log.begin_turn()
        log.apply(Patch({name: (None, b"x")}))
        return log

    write(opened(root), "earlier.txt")
    first, idle = write(opened(root), "first.txt"), opened(root)
    write(opened(root), "second.txt")
    assert [undone(first), undone(first)] == [["Removed first.txt."], []]
    opened(root).apply(Patch({"fixed.txt": (None, b"x")}))  # as `fix --apply` does
    assert [undone(idle) for _ in range(3)] == [
        ["Removed fixed.txt."],
        ["Removed earlier.txt."],
        [],
    ]
    assert (root / "second.txt").exists()


def test_the_oldest_checkpoints_make_room(root, monkeypatch):
    monkeypatch.setattr(checkpoints, "MOST_KEPT", 4000)
    log = opened(root)
    for number in range(5):
        log.begin_turn()
        log.apply(Patch({f"{number}.txt": (None, b"x" * 1000)}))
    assert [undone(log) for _ in range(3)] == [["Removed 4.txt."], ["Removed 3.txt."], []]


def test_a_secret_that_no_command_changes_is_never_copied(root, home):
    with (log := opened(root)).recording():
        start = checkpoints.Checkpoint.load(log.folder / "command.json")
    assert start.files[".env"][0].data is None and start.files["a.txt"][0].data == b"a\n"
    assert log.folder.stat().st_mode & 0o077 == 0


def test_a_patch_for_a_file_that_has_changed_writes_nothing(root):
    (root / "b.txt").write_text("mine")
    before = tree(root)
    with pytest.raises(ChangedMeanwhile):
        opened(root).apply(BOTH)
    assert tree(root) == before


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_a_write_or_an_undo_that_fails_halfway_changes_nothing(root, monkeypatch, fault):
    def fail_once(at):
        def overwrite(file, data):
            if file.name == at:
                monkeypatch.setattr(snapshots, "overwrite", real)
                raise fault
            real(file, data)

        monkeypatch.setattr(snapshots, "overwrite", overwrite)

    log, real, before = opened(root), snapshots.overwrite, tree(root)
    for step, at in ((lambda: log.apply(BOTH), "d.txt"), (log.undo, "b.txt")):
        start = tree(root)
        fail_once(at)
        with pytest.raises((KeyboardInterrupt, LessonkitError)):
            step()
        assert tree(root) == start
        step()
    assert tree(root) == before


def test_a_killed_write_is_put_back_and_the_users_edit_stays(root):
    before = tree(root)
    killed(
        root,
        "replace = os.replace\n"
        "os.replace = lambda a, b: os._exit(9) if str(b).endswith('d.txt') else replace(a, b)\n"
        f"log.apply({BOTH})",
    )
    (root / "a.txt").write_text("mine")
    assert opened(root).recover() == ["b.txt"]
    (root / "a.txt").write_text("a\n")
    assert tree(root) == before


def test_a_killed_command_is_undone_and_what_the_user_did_afterwards_stays(root):
    killed(root, "with log.recording():\n os.system('echo x > a.txt; rm b.txt'); os._exit(9)")
    log, deadline = opened(root), time.time() + 60
    while (log.folder / "command.json").stat().st_mtime > time.time() - 0.05:
        assert time.time() < deadline
        time.sleep(0.02)
    (root / "mine.txt").write_text("mine")
    assert undone(log) == ["Restored a.txt.", "Restored b.txt."]
    assert (root / "mine.txt").exists()


def test_a_write_keeps_the_owner_the_mode_and_the_links(root):
    os.link(root / "a.txt", root.parent / "hard")
    (root / "soft").symlink_to("b.txt")
    (root / "b.txt").chmod(0o640)
    if os.geteuid() == 0:
        os.chown(root / "b.txt", 1234, 1234)
    was, log = (root / "b.txt").stat(), opened(root)
    log.apply(Patch().with_text(log.sandbox, "a.txt", "A\n").with_text(log.sandbox, "soft", "B\n"))
    for texts in (["A\n", "B\n"], ["a\n", "b\n"]):
        assert [file.read_text() for file in (root.parent / "hard", root / "b.txt")] == texts
        now = (root / "b.txt").stat()
        assert (now.st_uid, now.st_gid, now.st_mode) == (was.st_uid, was.st_gid, was.st_mode)
        assert (root / "soft").is_symlink()
        log.undo()


@pytest.mark.parametrize("size", [5_000, 50_000])
def test_a_file_with_hard_links_outlives_a_write_that_finds_no_room(root, size):
    (root / "a.txt").write_bytes(b"a" * size)
    os.link(root / "a.txt", root.parent / "hard")
    killed(
        root,
        "import resource\nfrom lessonkit.paths import overwrite\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))\n"
        "try: overwrite(Path('a.txt'), b'b' * 40_000)\nexcept OSError: os._exit(9)",
    )
    assert (root / "a.txt").read_bytes() == b"a" * size


def test_a_whole_file_is_not_written_over_an_edit_that_the_model_has_not_seen(root):
    (log := opened(root)).saw("a.txt")
    log.apply(BOTH)
    log.require_seen("a.txt")
    (root / "a.txt").write_text("mine")
    with pytest.raises(ChangedMeanwhile):
        log.require_seen("a.txt")


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_checkpoint_is_undone(project, version):
    log = opened(root := project({"a.txt": "A\n", "new/d.txt": "d\n"}))
    log.folder.mkdir(parents=True)
    shutil.copy(STORED / f"checkpoint-{version}.json", log.folder / "1.json")
    log.undo()
    assert {file.name: file.read_text() for file in root.iterdir()} == {
        "a.txt": "a\n",
        "b.txt": "b\n",
    }


def test_the_stored_journal_of_an_earlier_release_is_honoured(project, home):
    root = project({"a.txt": "A\n", "b.txt": "b\n", "d.txt": "d\n"})
    journal = home / "applying" / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.json"
    journal.parent.mkdir(parents=True)
    shutil.copy(STORED / "apply-journal-1.json", journal)
    assert opened(root).recover() == ["a.txt", "d.txt"]
    assert {file.name: file.read_text() for file in root.iterdir()} == {
        "a.txt": "a\n",
        "b.txt": "b\n",
    }
    assert not journal.exists()
