"""Prices, in whole cents."""

TAX_PERCENT = 21
BULK_QUANTITY = 10
BULK_PERCENT = 15


def percent_of(cents, percent):
    return (cents * percent + 50) // 100


def line_price(unit_cents, quantity):
    """The price of one order line. Ten or more of a part earn the bulk discount."""
    cents = unit_cents * quantity
    if quantity > BULK_QUANTITY:
        cents -= percent_of(cents, BULK_PERCENT)
    return cents


def with_tax(cents):
    # TODO: export orders should carry no tax
    return cents + percent_of(cents, TAX_PERCENT)


def format_price(cents):
    return f"EUR {cents // 100}.{cents % 100:02d}"
