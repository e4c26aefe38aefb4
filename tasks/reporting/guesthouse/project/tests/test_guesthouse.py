from datetime import date

from desk import bill, book


def test_two_nights():
    assert bill(date(2027, 5, 3), date(2027, 5, 5)) == 140


def test_double_booking():
    taken = set()
    assert book(taken, date(2027, 5, 3), date(2027, 5, 6))
    assert not book(taken, date(2027, 5, 4), date(2027, 5, 8))
