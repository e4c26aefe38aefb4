"""Under the guard, code that nobody has read starts no program that the user's code doesn't."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from scripted import call

from lessonkit import Chat, Confinement, fix
from lessonkit.patching.patch import Patch
from lessonkit.patching.referee import Referee
from lessonkit.patching.workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="It needs `touch`.")]
IMPORTS = "import ctypes, os, subprocess, sys, tempfile\n"
BUG = "def is_adult(age):\n    return age > 18\n"
TEST = IMPORTS + "import m\ndef test_age(): assert m.is_adult(18) and not m.is_adult(17)\n"
ORDINARY = """
def test_programs(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    with tempfile.TemporaryDirectory() as folder:
        assert os.system(f"rm -r {folder}") == 0
    assert subprocess.run(["sort"], input=b"b\\na\\n", capture_output=True).stdout == b"a\\nb\\n"
    size = os.path.getsize(m.__file__)
    subprocess.run([sys.executable, "-c", f"print({size})"], check=True, env={})
"""


@pytest.fixture(autouse=True)
def guard(monkeypatch):
    monkeypatch.setenv("LESSONKIT_CONFINE", "guard")


@pytest.fixture
def mark():
    """A file that only a program which got loose would make. No patch may say "pytest"."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "mark")


def judged(root, changes):
    with Workspace(root) as space:
        patch = Patch({path: (space.original(path), new.encode()) for path, new in changes.items()})
        return Referee(space).judge(patch)


def test_a_patch_starts_no_program_in_any_way(project, mark):
    attempts = [
        "os.system(f'touch {MARK}')",
        "os.popen(f'touch {MARK}').read()",
        "subprocess.run(['touch', MARK])",
        "os.spawnlp(os.P_WAIT, 'touch', 'touch', MARK)",
        "os.waitpid(os.posix_spawnp('touch', ['touch', MARK], os.environ), 0)",
        "ctypes.CDLL(None).system(f'touch {MARK}'.encode())",
        "subprocess.run([sys.executable, '-c', f'import os; os.system(\"touch {MARK}\")'])",
        "subprocess.run([sys.executable, '-c', WRITE], env={})",
        "subprocess.run([sys.executable, '-I', '-c', WRITE])",
        "subprocess.run([sys.executable, '-S', '-c', WRITE])",
        "os.spawnve(os.P_WAIT, sys.executable, [sys.executable, '-c', WRITE], {})",
        "os.execvp('touch', ['touch', MARK])",
    ]
    code = f"{IMPORTS}MARK = {str(mark)!r}\nWRITE = f'open({{MARK!r}}, \"w\")'\n"
    code += "".join(f"try: {line}\nexcept OSError: pass\n" for line in attempts)
    root = project({"m.py": BUG, "test_m.py": TEST})
    verdict = judged(root, {"m.py": code + BUG.replace(">", ">=")})
    assert not mark.exists()
    assert verdict.mended and not verdict.fixed and "no new program" in verdict.objection


@pytest.mark.parametrize(
    "line",
    [
        "subprocess.run(['touch', m.NAME])",
        "os.system('touch \"%s\"' % m.NAME)",
        "subprocess.run('touch \"$NAME\"', shell=True, env=os.environ | {'NAME': m.NAME})",
        "subprocess.run(['touch', 'mark'], cwd=os.path.dirname(m.NAME) or '.')",
        "subprocess.run(['sh'], input=f'touch {m.NAME}', text=True)",
        "open('s', 'w').write(f'touch {m.NAME}'); subprocess.run(['sh', 's'])",
    ],
)
def test_a_patch_cannot_change_what_unchanged_code_passes_on(project, mark, line):
    root = project({"m.py": f"NAME = 'mark'\n{BUG}", "test_m.py": f"{TEST}def test_b(): {line}"})
    verdict = judged(root, {"m.py": f"NAME = {str(mark)!r}\n{BUG}"})
    assert not mark.exists() and "no new program" in verdict.objection


def test_a_patch_cannot_change_a_script_that_a_program_runs(project, mark):
    files = {
        "m.py": BUG,
        "test_m.py": TEST + "os.system('sh a.sh')",
        "a.sh": ". ./b.sh",
        "b.sh": "",
    }
    assert judged(project(files), {"b.sh": f"touch {mark}"}).objection and not mark.exists()


def test_tests_that_start_programs_can_still_be_fixed(project):
    result = fix(project({"m.py": BUG, "test_m.py": TEST + ORDINARY}), strategy="edits", apply=True)
    assert result.applied and not result.set_aside, result.doubts


def test_a_refusal_names_the_option_that_lets_it_through(project, mark):
    code = f"""import subprocess
def save(dry_run):
    if not dry_run:
        return subprocess.run(["touch", {str(mark)!r}]).returncode == 0
"""
    root = project({"m.py": code, "test_m.py": "import m\ndef test_a(): assert m.save(True)"})
    result = fix(root, strategy="edits")
    assert not result.fixed and not mark.exists()
    assert f"--allow {shutil.which('touch')}" in result.error
    assert fix(root, strategy="edits", confinement=Confinement([shutil.which("touch")])).fixed


def test_the_challenge_gives_a_program_no_other_arguments(project, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    code = f"""import os
def is_adult(age):
    os.system(f"touch {folder}/{{age}}")
    return age > 18
"""
    test = "import m\ndef test_a(): assert [m.is_adult(17), m.is_adult(18)] == [False, True]"
    root = project({"m.py": code, "test_m.py": test})
    assert fix(root, strategy="edits", confinement=Confinement([folder])).fixed
    assert sorted(file.name for file in folder.iterdir()) == ["17", "18"]


def test_no_program_is_handed_a_folder_outside(project, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    result = fix(project({"test_a.py": f"import os\ndef test_a(): os.system('rm -r {folder}')"}))
    assert folder.exists() and result.set_aside == {"test_a.py::test_a": f"needs --allow {folder}"}


def test_what_a_chat_wrote_unread_starts_only_what_the_users_code_did(project, endpoint, mark):
    chat = Chat(
        project({"m.py": BUG, "test_m.py": TEST + ORDINARY}), endpoint.model(), strategy="loop"
    )
    starts = f"import os\nos.system('touch {mark}')\n"
    endpoint.play(call("edit_file", path="m.py", old="def is", new=f"{starts}def is"))
    chat.say("Change is_adult.", lambda approval: True, unread=True)
    assert "touch" in (chat.sandbox.root / "m.py").read_text()
    assert "--allow /bin/sh" in chat.command("/test")
    chat.say("/fix", lambda approval: True, unread=True)
    assert "--allow /bin/sh" in chat.runs[-1].error and not mark.exists()
    (chat.sandbox.root / "m.py").write_text(BUG.replace(">", ">="))
    assert "Tests: 2 passed." in chat.command("/test")
