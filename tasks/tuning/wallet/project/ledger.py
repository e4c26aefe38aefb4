def transfer(balances, source, target, amount):
    if amount <= 0:
        raise ValueError("the amount must be positive")
    if balances[source] < amount:
        raise ValueError(f"{source} has too little money")
    balances[source] -= amount
    balances[target] += amount
