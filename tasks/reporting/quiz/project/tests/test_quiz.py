from results import verdict

QUESTIONS = [{"answer": "Oslo"}, {"answer": "Lima"}, {"answer": "Accra"}]


def test_all_wrong():
    assert verdict(QUESTIONS, ["Bergen", "Cusco", "Kumasi"]) == "0 of 3: try again"


def test_all_right():
    assert verdict(QUESTIONS, ["oslo", " Lima", "Accra"]) == "3 of 3: passed"
