import pytest
from pages import new_page, save


def test_editor_saves():
    page = new_page("old")
    save({"role": "editor"}, page, "new")
    assert (page["text"], page["history"]) == ("new", ["old"])


def test_editor_on_a_locked_page():
    with pytest.raises(PermissionError):
        save({"role": "editor"}, new_page("rules", locked=True), "no rules")
