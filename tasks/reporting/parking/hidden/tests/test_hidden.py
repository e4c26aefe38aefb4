from datetime import datetime, timedelta

from tariff import fee

MONDAY = datetime(2027, 3, 1, 9, 0)


def test_whole_week():
    assert fee(MONDAY, MONDAY + timedelta(days=7)) == 140


def test_a_day_and_a_bit():
    assert fee(MONDAY, MONDAY + timedelta(days=1, minutes=5)) == 23
    assert fee(MONDAY, MONDAY + timedelta(hours=12)) == 20
