"""The steps that jobs are made of. Each is evidence, a prompt and a check, on the one `Agent`."""
