def is_right(line_price):
    # Test the rule, on both sides of its boundary, and with prices that the fixer never saw.
    return all(
        line_price(euros * 100, quantity) == euros * quantity * (85 if quantity >= 10 else 100)
        for euros in (1, 24, 59)
        for quantity in (1, 9, 10, 11, 50)
    )
