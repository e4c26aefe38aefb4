from table import standings


def test_ties_and_penalties():
    text = "voles, 12\nherons,9\n otters ,9\nvoles,-4"
    assert standings(text) == ["Herons 9", "Otters 9", "Voles 8"]
