from wages import weekly_pay


def test_senior():
    assert weekly_pay({"grade": "senior"}, 40) == 1312


def test_agreed_overtime():
    assert weekly_pay({"grade": "junior", "agreed": {"overtime_rate": 50}}, 41) == 850
