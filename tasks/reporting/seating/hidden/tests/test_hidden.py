from boxoffice import Showing


def test_seats_behind_each_other():
    showing = Showing(2, 3)
    showing.sell("A3", "x")
    showing.sell("B3", "y")
    assert showing.hall == [[None, None, "x"], [None, None, "y"]]
