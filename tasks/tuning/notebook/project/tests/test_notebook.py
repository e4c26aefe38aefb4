from notes import add_tag, finish, new_note, with_tag


def test_given_tags():
    assert new_note(" call the bank ", ["money"])["tags"] == ["money"]


def test_finished_notes_are_left_out():
    note = new_note("pay rent", ["money"])
    finish(note)
    assert with_tag([note], "money") == []


def test_second_note():
    add_tag(new_note("milk"), "shopping")
    assert new_note("dentist")["tags"] == []
