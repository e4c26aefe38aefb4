"""The counter's command line: python -m stockroom.checkout TUBE 2"""

import argparse

from stockroom.orders import place_order
from stockroom.stock import opening_stock


def checkout(stock, sku, quantity):
    """Place an order and tell the customer how it went."""
    result = place_order(stock, sku, quantity)
    if result:
        print("Order placed successfully")
    else:
        print(f"Order failed: {result['error']}")


def main():
    parser = argparse.ArgumentParser(description="Order a part.")
    parser.add_argument("sku")
    parser.add_argument("quantity", type=int)
    arguments = parser.parse_args()
    checkout(opening_stock(), arguments.sku.upper(), arguments.quantity)


if __name__ == "__main__":
    main()
