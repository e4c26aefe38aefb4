from updates import latest, notice


def test_prefix():
    assert latest(["v9.0.0", "v10.0.0", "2.30.1"]) == "v10.0.0"


def test_ahead_of_the_releases():
    assert notice("2.0.11", ["2.0.9"]) == "up to date"
