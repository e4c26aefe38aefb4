from stockroom.orders import cancel_order, place_order
from stockroom.stock import opening_stock, running_low


def test_small_order_pays_for_shipping():
    assert place_order(opening_stock(), "TUBE", 2)["total"] == 2269


def test_large_order_ships_free():
    assert place_order(opening_stock(), "SADDLE", 2)["total"] == 14278


def test_unknown_part():
    assert place_order(opening_stock(), "BELL", 1) == {"error": "unknown part BELL"}


def test_cancelled_order():
    stock = opening_stock()
    cancel_order(stock, place_order(stock, "CHAIN", 4))
    assert stock["CHAIN"]["reserved"] == 0
    assert stock["CHAIN"]["on_hand"] == 12


def test_running_low():
    assert running_low(opening_stock()) == ["SADDLE"]
