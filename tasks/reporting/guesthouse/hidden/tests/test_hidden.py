from datetime import date

from desk import bill, book


def test_weekend():
    assert bill(date(2027, 5, 6), date(2027, 5, 9)) == 250


def test_changeover_day():
    taken = set()
    assert book(taken, date(2027, 5, 30), date(2027, 6, 2))
    assert book(taken, date(2027, 6, 2), date(2027, 6, 3))
    assert len(taken) == 4
