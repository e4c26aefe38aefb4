from results import verdict

QUESTIONS = [{"answer": "Oslo"}, {"answer": "Lima"}, {"answer": "Accra"}]


def test_first_one_wrong():
    assert verdict(QUESTIONS, ["Bergen", "Lima", "ACCRA"]) == "2 of 3: passed"


def test_no_answers():
    assert verdict(QUESTIONS, []) == "0 of 3: try again"
