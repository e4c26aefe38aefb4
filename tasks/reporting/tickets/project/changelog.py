from references import is_merge, tickets_in


def closed_tickets(messages):
    numbers = set()
    for message in messages:
        if not is_merge(message):
            numbers.update(tickets_in(message))
    return sorted(numbers)


def links(messages):
    return [f"https://tracker.example/{number}" for number in closed_tickets(messages)]
