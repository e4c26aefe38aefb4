"""The loop, its record, the context budget and memory."""
