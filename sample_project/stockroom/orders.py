"""Placing and cancelling orders."""

from stockroom.pricing import line_price, with_tax
from stockroom.shipping import shipping_cost
from stockroom.stock import available, release, reserve


def order_total(stock, sku, quantity):
    goods = line_price(stock[sku]["cents"], quantity)
    return with_tax(goods + shipping_cost(goods, stock[sku]["grams"] * quantity))


def place_order(stock, sku, quantity):
    """Return the order, or {"error": reason} when it can't be placed."""
    if sku not in stock:
        return {"error": f"unknown part {sku}"}
    if quantity < 1:
        return {"error": "the quantity must be at least 1"}
    if quantity > available(stock, sku):
        return {"error": f"only {available(stock, sku)} left"}
    reserve(stock, sku, quantity)
    return {"sku": sku, "quantity": quantity, "total": order_total(stock, sku, quantity)}


def cancel_order(stock, order):
    release(stock, order["sku"], order["quantity"])
