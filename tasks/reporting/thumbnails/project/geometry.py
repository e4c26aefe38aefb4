def shrink_to_fit(width, height, longest):
    """Keep the shape, and never enlarge."""
    scale = min(1, longest / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))
