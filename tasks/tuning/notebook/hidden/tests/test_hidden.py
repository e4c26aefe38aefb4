from notes import add_tag, new_note


def test_notes_keep_their_own_tags():
    first, second = new_note("a"), new_note("b")
    add_tag(first, "Home")
    add_tag(second, "work")
    assert (first["tags"], second["tags"]) == (["home"], ["work"])


def test_whole_note():
    assert new_note(" a ", ["x"]) == {"text": "a", "tags": ["x"], "done": False}
