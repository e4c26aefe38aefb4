import pytest
from editor import start


def test_first_start(tmp_path):
    assert start(tmp_path / "prefs.json") == {"theme": "light", "tab_width": 4}


def test_saved_theme(tmp_path):
    (tmp_path / "prefs.json").write_text('{"theme": "dark"}')
    assert start(tmp_path / "prefs.json")["theme"] == "dark"


def test_missing_comma(tmp_path):
    (tmp_path / "prefs.json").write_text('{"theme": "dark" "tab_width": 2}')
    with pytest.raises(ValueError):
        start(tmp_path / "prefs.json")
