"""Notebook views. Each is a widget where widgets work, and plain text elsewhere."""
