from units import to_millilitres


def test_spoons():
    assert to_millilitres(1, "Tablespoon") == to_millilitres(3, "teaspoons") == 15
    assert to_millilitres(16, "tablespoons") == to_millilitres(1, "cup")
