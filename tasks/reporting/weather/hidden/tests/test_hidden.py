from daily import summarise


def test_gaps():
    lines = ["00:00 --", "03:00 2.0", "06:00 -3.5", "09:00 --", "12:00 1.0"]
    assert summarise(lines) == {"low": -3.5, "high": 2.0, "range": 5.5}


def test_one_reading():
    assert summarise(["12:00 7.0"])["range"] == 0
