from updates import notice


def test_update():
    assert notice("1.2.0", ["1.2.0", "1.3.0"]) == "1.3.0 is available"


def test_previews_are_not_offered():
    assert notice("1.2.0", ["1.2.0", "1.3.0-beta"]) == "up to date"


def test_tenth_release():
    assert notice("1.9.2", ["1.9.2", "1.10.0"]) == "1.10.0 is available"
