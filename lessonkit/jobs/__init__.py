"""What the agent does: answer, investigate, fix, review, and be scored."""
