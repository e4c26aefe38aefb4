from datetime import datetime, timedelta

from tariff import fee

MONDAY = datetime(2027, 3, 1, 9, 0)


def test_drop_off():
    assert fee(MONDAY, MONDAY + timedelta(minutes=10)) == 0


def test_shopping():
    assert fee(MONDAY, MONDAY + timedelta(minutes=61)) == 6


def test_until_wednesday():
    assert fee(MONDAY, MONDAY + timedelta(days=2, hours=1)) == 43
