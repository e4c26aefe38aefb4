"""What the agent does: answer, chat, investigate, fix, and be scored."""
