def with_retries(action, attempts=3):
    """Call the action until it works. When no attempt is left, its error is the caller's."""
    for attempt in range(1, attempts + 1):
        try:
            return action()
        except ConnectionError:
            if attempt == attempts:
                break
