"""How often `investigate` leads to the file that a real bug's fix changed, beside plain BM25.

    python benchmarks/leads.py ISSUES.jsonl [--model 15]

Each line of ISSUES has `id`, `report`, the `package` and `version` that have the bug, and the
`file` and `lines` of its fix. The releases are fetched from PyPI. `--model N` gives N evenly
spaced reports to the chosen model instead, and sets its report beside the first lead.
"""

import argparse
import json
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from lessonkit import Sandbox, investigate
from lessonkit.actions.locate.from_report import suspects
from lessonkit.actions.locate.leads import leads_from
from lessonkit.codemap.map import CodeMap
from lessonkit.jobs.evaluation.archives import source_of


@cache
def map_of(package: str, version: str) -> CodeMap:
    return CodeMap(Sandbox(source_of(f"{package}=={version}")))


def bm25(report: str, code: CodeMap) -> list[str]:
    """Whole Python files by their words, with the report's title counted four times."""
    scores = Counter[str]()
    for text, weight in [(report, 1), (report.partition("\n")[0], 3)]:
        for path, score in code.matching_files(text, ["code"], 10_000).items():
            scores[path] += round(1000 * weight * score)
    return [path for path, _ in scores.most_common() if path.endswith(".py")]


def by_code(issue: dict[str, Any], code: CodeMap) -> dict[str, bool]:
    report, file = issue["report"], issue["file"]
    leads = leads_from(suspects(report, code)[0], report)
    shown = [(lead.path, number) for lead in leads[:1] for number, _ in lead.numbered()]
    marks = {"first lead shows a changed line": any((file, n) in shown for n in issue["lines"])}
    for name, paths in {"leads": [lead.path for lead in leads], "BM25": bm25(report, code)}.items():
        marks |= {f"{name}: first": file in paths[:1], f"{name}: among five": file in paths[:5]}
    return marks


def by_model(issue: dict[str, Any], code: CodeMap) -> dict[str, bool]:
    found = investigate(issue["report"], code.sandbox.root, strategy="guided")
    changed = {code.at(issue["file"], line) for line in issue["lines"]} - {None}
    places = {
        "first lead": (found.leads[0].path, found.leads[0].start_line) if found.leads else ("", 0),
        "report": (found.report.file, found.report.line) if found.report else ("", 0),
    }
    marks = {}
    for name, (path, line) in places.items():
        marks[f"{name}: right file"] = path == issue["file"]
        marks[f"{name}: right function"] = code.at(path, line) in changed
    return marks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=Path)
    parser.add_argument("--model", type=int, metavar="N")
    options = parser.parse_args()
    issues = list(map(json.loads, options.issues.read_bytes().splitlines()))
    if options.model:
        issues = [issues[n * len(issues) // options.model] for n in range(options.model)]
    totals = Counter[str]()
    for issue in issues:
        code = map_of(issue["package"], issue["version"])
        marks = (by_model if options.model else by_code)(issue, code)
        print(issue["id"], [name for name, right in marks.items() if right], flush=True)
        totals.update({name: int(right) for name, right in marks.items()})
    for name, count in totals.items():
        print(f"==> {name}: {count} of {len(issues)} ({count / len(issues):.0%})")


if __name__ == "__main__":
    main()
