from ledger import transfer


def pay(balances, customer, shop, amount):
    transfer(balances, customer, shop, amount)
    return {"customer": customer, "shop": shop, "amount": amount, "refunded": False}


def refund(balances, receipt):
    if receipt["refunded"]:
        raise ValueError("already refunded")
    transfer(balances, receipt["customer"], receipt["shop"], receipt["amount"])
    receipt["refunded"] = True
