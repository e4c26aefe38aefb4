"""Find where a bug is, from a report or from failing tests."""
