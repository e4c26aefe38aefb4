"""Stock, prices and orders for the Millbrook bicycle workshop."""

__version__ = "1.4.2"
