"""Rename or delete a definition across files. Only what is proved to be it changes."""
