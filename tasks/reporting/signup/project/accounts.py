from addresses import canonical

BLOCKED = ("@spam.example", "@trash.example")


def register(accounts, address):
    key = canonical(address)
    if key.endswith(BLOCKED):
        return "blocked"
    if key in accounts:
        return "taken"
    accounts[key] = {"send_to": address.strip()}
    return "welcome"
