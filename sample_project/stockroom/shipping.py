"""What it costs to send a parcel."""

import math

BASE_CENTS = 495
CENTS_PER_KILO = 80
FREE_FROM_CENTS = 7500
PACKAGING_GRAMS = 180


def billable_kilos(grams):
    """The carrier charges for each kilo that is started, box included."""
    return math.ceil((grams + PACKAGING_GRAMS) / 1000)


def shipping_cost(goods_cents, grams):
    # TODO: add a surcharge for wheels and frames
    # TODO: fetch the rates from the carrier
    if goods_cents >= FREE_FROM_CENTS:
        return 0
    return BASE_CENTS + CENTS_PER_KILO * billable_kilos(grams)
