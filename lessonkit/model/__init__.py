"""Talking to a model. Every oddity of a model or a server ends here."""
