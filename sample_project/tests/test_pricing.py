from stockroom.pricing import format_price, line_price, with_tax


def test_nine_tubes():
    assert line_price(650, 9) == 5850


def test_ten_tubes():
    assert line_price(650, 10) == 5525


def test_twenty_tubes():
    assert line_price(650, 20) == 11050


def test_tax():
    assert with_tax(1000) == 1210


def test_format():
    assert format_price(1205) == "EUR 12.05"
