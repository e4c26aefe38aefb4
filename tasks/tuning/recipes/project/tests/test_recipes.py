from recipe import metric, scale


def test_water():
    assert metric([(2, "cups", "water")]) == ["480 ml water"]


def test_oil():
    assert metric([(2, "tablespoons", "oil")]) == ["30 ml oil"]


def test_half():
    assert metric(scale([(1, "pint", "milk")], 0.5)) == ["240 ml milk"]
