def recall(results, answers, count):
    pairs = zip(results, answers, strict=True)
    found = sum(any(place in right for place in ranked[:count]) for ranked, right in pairs)
    return found / len(results)
