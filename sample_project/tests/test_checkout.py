from stockroom.checkout import checkout
from stockroom.stock import available, opening_stock


def test_order_in_stock(capsys):
    checkout(opening_stock(), "TUBE", 2)
    assert capsys.readouterr().out == "Order placed successfully\n"


def test_order_for_too_many(capsys):
    checkout(opening_stock(), "SADDLE", 5)
    assert capsys.readouterr().out == "Order failed: only 3 left\n"


def test_checkout_takes_parts_off_sale():
    stock = opening_stock()
    checkout(stock, "CHAIN", 2)
    assert available(stock, "CHAIN") == 10
