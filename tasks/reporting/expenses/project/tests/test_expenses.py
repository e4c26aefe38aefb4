from group import debtors, record


def test_two_people():
    balances = {}
    record(balances, "a", 5000, ["a", "b"])
    assert balances == {"a": 2500, "b": -2500}
    assert debtors(balances) == ["b"]


def test_three_people():
    balances = {}
    record(balances, "a", 10000, ["a", "b", "c"])
    assert balances == {"a": 6666, "b": -3333, "c": -3333}
