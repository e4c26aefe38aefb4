"""Everyday requests, the small projects that they are about, and a model that gets them right."""
