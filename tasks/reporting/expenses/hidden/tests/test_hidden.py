from shares import split


def test_odd_cents():
    assert split(1003, ["d", "c", "b", "a"]) == {"d": 251, "c": 251, "b": 251, "a": 250}


def test_one_person():
    assert split(7, ["a"]) == {"a": 7}
