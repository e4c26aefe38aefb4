from datetime import timedelta


def nights(arrival, departure):
    """The date of each evening that the guest spends here."""
    length = (departure - arrival).days
    return [arrival + timedelta(days=day) for day in range(length + 1)]


def is_weekend(night):
    return night.weekday() in (4, 5)
