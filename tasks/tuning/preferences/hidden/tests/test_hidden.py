import pytest
from editor import start
from storage import read_json


def test_damaged_file_is_kept(tmp_path):
    path = tmp_path / "p.json"
    path.write_text("{")
    with pytest.raises(ValueError):
        start(path)
    assert path.read_text() == "{"


def test_no_file(tmp_path):
    assert read_json(tmp_path / "none.json") == {}
