"""What a model may call, and the sandbox that it stays in."""
