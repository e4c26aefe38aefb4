from payments import pay, refund


def test_pay():
    balances = {"me": 100, "books": 0}
    pay(balances, "me", "books", 30)
    assert balances == {"me": 70, "books": 30}


def test_refund():
    balances = {"me": 100, "books": 0}
    refund(balances, pay(balances, "me", "books", 30))
    assert balances == {"me": 100, "books": 0}
