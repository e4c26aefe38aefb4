from units import to_millilitres


def scale(ingredients, factor):
    return [(amount * factor, unit, name) for amount, unit, name in ingredients]


def metric(ingredients):
    return [f"{to_millilitres(amount, unit)} ml {name}" for amount, unit, name in ingredients]
