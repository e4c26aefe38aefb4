import pytest
from payments import pay, refund


def test_one_refund_only():
    balances = {"you": 8, "cafe": 50}
    receipt = pay(balances, "you", "cafe", 8)
    refund(balances, receipt)
    with pytest.raises(ValueError):
        refund(balances, receipt)
    assert balances == {"you": 8, "cafe": 50}


def test_shop_without_money():
    receipt = {"customer": "you", "shop": "cafe", "amount": 8, "refunded": False}
    with pytest.raises(ValueError):
        refund({"you": 20, "cafe": 0}, receipt)
