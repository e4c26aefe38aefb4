from loading import read_results
from table import standings, totals


def test_totals():
    assert totals([("Otters", 3), ("Otters", 1)]) == {"Otters": 4}


def test_row():
    assert read_results("otters, 3\n\n") == [("Otters", 3)]


def test_standings():
    assert standings("herons,1\notters,3\nherons,1") == ["Otters 3", "Herons 2"]
