"""What is on the shelves, and how much of it is promised to customers."""

REORDER_LEVEL = 6


def opening_stock():
    return {
        "TUBE": {"cents": 650, "grams": 120, "on_hand": 40, "reserved": 0},
        "CHAIN": {"cents": 2400, "grams": 300, "on_hand": 12, "reserved": 0},
        "SADDLE": {"cents": 5900, "grams": 450, "on_hand": 3, "reserved": 0},
    }


def available(stock, sku):
    """How many can still be sold."""
    return stock[sku]["on_hand"] - stock[sku]["reserved"]


def reserve(stock, sku, quantity):
    """Set parts aside for an order."""
    stock[sku]["reserved"] += quantity


def release(stock, sku, quantity):
    """Undo a reservation."""
    stock[sku]["on_hand"] -= quantity


def running_low(stock):
    # TODO: give each part its own reorder level
    return sorted(sku for sku in stock if available(stock, sku) < REORDER_LEVEL)
