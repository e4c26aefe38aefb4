def page(text, start, count):
    lines = text.splitlines()
    shown = lines[start - 1 : start - 1 + count]
    if start + count <= len(lines):
        shown.append(f"[more from line {start + count}]")
    return "\n".join(shown)
