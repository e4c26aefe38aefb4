from loading import read_results


def totals(results):
    points = {}
    for team, won in results:
        points[team] = points.get(team, 0) + won
    return points


def standings(text):
    ranked = sorted(totals(read_results(text)).items(), key=lambda row: (-row[1], row[0]))
    return [f"{team} {points}" for team, points in ranked]
