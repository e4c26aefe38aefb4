from wages import weekly_pay


def test_short_week():
    assert weekly_pay({"grade": "junior"}, 30) == 600


def test_agreed_rate():
    assert weekly_pay({"grade": "junior", "agreed": {"rate": 22}}, 10) == 220


def test_long_week():
    assert weekly_pay({"grade": "junior"}, 42) == 860
