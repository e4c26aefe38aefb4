from records import parse


def total_bytes(lines):
    return sum(record["bytes"] for record in parse(lines))


def failures_by_path(lines):
    counts = {}
    for record in parse(lines):
        if record["status"] >= 400:
            page = record["url"]
            counts[page] = counts.get(page, 0) + 1
    return counts
