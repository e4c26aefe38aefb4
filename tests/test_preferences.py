"""What is remembered for one project."""

import shutil
from pathlib import Path

import pytest

from lessonkit.errors import LessonkitError
from lessonkit.project.preferences import changing_preferences, file_for, preferences_of


def test_a_change_keeps_the_rest_and_stays_with_its_project(home, tmp_path):
    with changing_preferences(tmp_path / "a") as chosen:
        chosen.test_command = "npm test"
    with changing_preferences(tmp_path / "a") as chosen:
        chosen.allowed.append("ruff *")
    kept = preferences_of(tmp_path / "a")
    assert (kept.test_command, kept.allowed) == ("npm test", ["ruff *"])
    assert preferences_of(tmp_path / "b").allowed == []


def test_version_1_opens(home, tmp_path):
    file_for(tmp_path).parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parent / "stored" / "preferences-1.json", file_for(tmp_path))
    kept = preferences_of(tmp_path)
    assert (kept.test_command, kept.allowed) == ("npm test", ["ruff *"])


def test_a_damaged_file_is_left_as_it_is(home, tmp_path):
    file_for(tmp_path).parent.mkdir(parents=True)
    file_for(tmp_path).write_text("{")
    with pytest.raises(LessonkitError, match="damaged"), changing_preferences(tmp_path):
        pass
    assert file_for(tmp_path).read_text() == "{"
