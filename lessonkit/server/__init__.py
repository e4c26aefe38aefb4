"""The course's own OpenAI-compatible endpoint and its engines."""
