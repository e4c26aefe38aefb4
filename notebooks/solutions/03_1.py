def windows(line_count, size, overlap):
    found = []
    for start in range(1, line_count + 1, size - overlap):
        end = min(start + size - 1, line_count)
        found.append((start, end))
        if end == line_count:
            break
    return found
