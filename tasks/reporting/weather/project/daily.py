from sensor import temperatures


def summarise(lines):
    values = temperatures(lines)
    low = min(values)
    high = max(values)
    return {"low": low, "high": high, "range": round(high - low, 1)}


def had_frost(lines):
    return any(value < 0 for value in temperatures(lines))
