from daily import had_frost, summarise


def test_frost():
    assert had_frost(["03:00 -1.5", "06:00 --", "12:00 4.0"])


def test_summary():
    assert summarise(["06:00 4.0", "12:00 9.5"]) == {"low": 4.0, "high": 9.5, "range": 5.5}
