from contracts import contract_for


def split_hours(hours, limit):
    return min(hours, limit), max(0, hours - limit)


def weekly_pay(employee, hours):
    contract = contract_for(employee)
    normal, extra = split_hours(hours, contract["weekly_hours"])
    pay = normal * contract["rate"]
    pay += extra * contract["rate"]
    return pay
