"""What a learner's agent borrows to keep secrets, and to write without loss."""

import os
import subprocess
import sys
from unittest.mock import patch

import pytest

from lessonkit.course.safety import is_private, private_paths, without_secrets, write_safely

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs links or modes.")
RULES = {".gitignore": "*.csv\n!open.csv\ndata/\n", "app/.gitignore": "/local.py\n"}


@pytest.mark.parametrize("repository", [False, True])
def test_secret_names_and_ignored_files_are_private(project, repository):
    private = [".netrc", ".aws/credentials", "prod.env", "a/secrets.toml", "id_rsa", "site.key"]
    private += ["a/people.csv", "data/a/b.txt", "app/local.py"]
    public = ["open.csv", "local.py", "app/a/local.py", "id_tools.py", ".gitignore"]
    root = project(dict.fromkeys(private + public, "") | RULES)
    if repository:
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    assert [path for path in private + public if is_private(root, path)] == private
    assert is_private(root, root / "a/../prod.env") and is_private(root, "data")


@posix_only
def test_a_link_opens_nothing(project):
    root = project({"data/a.txt": "", ".aws/config": "", "plain.txt": ""} | RULES)
    for link, target in {"b.txt": "data/a.txt", "cloud": ".aws", ".env": "plain.txt"}.items():
        (root / link).symlink_to(target)
    assert all(is_private(root, path) for path in ("b.txt", "cloud/config", ".env"))


def test_a_new_rule_counts_at_once_and_a_removed_one_still_does(project):
    root = project({".gitignore": "a.txt\n", "a.txt": "", "b.txt": ""})
    assert not is_private(root, "b.txt")
    (root / ".gitignore").write_text("/b.txt\n")
    assert is_private(root, "a.txt") and is_private(root, "b.txt")


def test_a_sandbox_shuts_data_but_not_builds_or_what_a_command_made(project):
    files = [".aws/config", "data/a.txt", "people.csv", "mine.txt", "app/local.py", ".git/HEAD"]
    root = project(dict.fromkeys(files, "A = 1") | RULES).resolve()
    for _ in range(2):
        with private_paths(root, lambda path: path.name == "mine.txt") as shut:
            assert shut == [root / name for name in (".aws", "data", "mine.txt", "people.csv")]
            (root / "report.csv").write_text("Made by a test.")


def test_a_secret_file_s_password_is_masked_where_a_program_prints_it(project):
    root = project({"secrets.toml": 'password = "Hn48-made-up-Wd02"\n'})
    assert without_secrets(root, "Could not use Hn48-made-up-Wd02.") == "Could not use <masked>."


@posix_only
def test_a_write_keeps_a_link_and_its_file_s_permissions(project):
    root = project({"run.sh": "one"})
    (root / "run.sh").chmod(0o750)
    (root / "link").symlink_to("run.sh")
    write_safely(root / "link", b"two")
    assert (root / "link").is_symlink() and (root / "run.sh").read_text() == "two"
    assert (root / "run.sh").stat().st_mode & 0o777 == 0o750


def test_a_read_only_file_is_not_replaced(project):
    file = project({"a.txt": "one"}) / "a.txt"
    with patch.object(os, "access", return_value=False), pytest.raises(PermissionError):
        write_safely(file, b"two")
    assert file.read_text() == "one"
