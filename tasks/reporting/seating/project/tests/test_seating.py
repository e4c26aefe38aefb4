import pytest
from boxoffice import Showing


def test_new_showing():
    assert Showing(3, 4).free_seats() == 12


def test_seat_is_sold_once():
    showing = Showing(3, 4)
    showing.sell("A2", "first")
    with pytest.raises(ValueError):
        showing.sell("a2", "second")


def test_one_ticket():
    showing = Showing(3, 4)
    showing.sell("A2", "first")
    assert showing.free_seats() == 11
