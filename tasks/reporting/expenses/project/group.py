from shares import split


def record(balances, payer, cents, people):
    balances[payer] = balances.get(payer, 0) + cents
    for person, share in split(cents, people).items():
        balances[person] = balances.get(person, 0) - share


def debtors(balances):
    return sorted(person for person, cents in balances.items() if cents < 0)
