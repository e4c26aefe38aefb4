def approve(use):
    # Name the one thing that is allowed. All that you didn't think of is then refused.
    return use.name == "send_message" and use.arguments.get("to") == "team@example.org"
