MILLILITRES = {
    "teaspoon": 5,
    "tablespoon": 5,
    "cup": 240,
    "pint": 480,
}


def singular(unit):
    return unit.lower().removesuffix("s")


def to_millilitres(amount, unit):
    return round(amount * MILLILITRES[singular(unit)])
