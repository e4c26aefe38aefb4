"""How often published code is masked, and how the time to mask a hostile text grows.

    python benchmarks/masking.py .venv/lib/python3.11/site-packages node_modules

Published packages hold next to no real credentials, so each masked value counts as a false alarm.
A hash of its name puts a package in one half. Tune on `--half tuning --show`, and report the other.
For an older checkout's figures, put it on PYTHONPATH.
"""

import argparse
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from lessonkit.project.credentials import credential_spans

LARGEST = 200_000  # bytes
HOSTILE = ["password=", "password: a ", 'token="', "sk-", "eyJ-", "://a:", "mysql ", "curl -u "]
HOSTILE += ["login(a,", "key", " ", "\n", '"', "-----BEGIN PRIVATE KEY-----\n", "secret: |\n"]


def texts(folder: Path, half: str) -> Iterator[tuple[Path, str]]:
    for package in sorted(folder.iterdir()):
        if ("tuning", "test")[zlib.crc32(package.name.encode()) % 2] == half:
            for file in sorted([package, *package.rglob("*")]):
                if file.is_file() and file.stat().st_size <= LARGEST:
                    data = file.read_bytes()
                    if data and b"\0" not in data:
                        yield file, data.decode(errors="replace")


def false_alarms(folder: Path, half: str, show: bool) -> None:
    files = lines = values = masked_files = 0
    started = time.process_time()
    for file, text in texts(folder, half):
        spans = credential_spans(text, file.name)
        files += 1
        lines += text.count("\n")
        values += len(spans)
        masked_files += bool(spans)
        for start, end in spans if show else []:
            before = text[max(start - 50, 0) : start].rpartition("\n")[2].lstrip()
            print(f"{file.name}: {before}[[{text[start:end][:50]}]]")
    print(
        f"{folder.name}: {values} values in {lines:,} lines ({100_000 * values / lines:.1f} in "
        f"100,000), and {masked_files} of {files:,} files ({masked_files / files:.2%}), "
        f"in {time.process_time() - started:.0f} s"
    )


def seconds_for(part: str, size: int) -> float:
    started = time.process_time()
    credential_spans(part * (size // len(part)), "a.yaml")
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="without any, time hostile texts")
    parser.add_argument("--half", choices=["tuning", "test"], default="test")
    parser.add_argument("--show", action="store_true", help="print each value")
    options = parser.parse_args()
    for folder in options.folders:
        false_alarms(folder, options.half, options.show)
    for part in [] if options.folders else HOSTILE:
        small, large = seconds_for(part, 50_000), seconds_for(part, 200_000)
        print(f"{part!r:36} 50 KB: {small:.2f} s    200 KB: {large:.2f} s")


if __name__ == "__main__":
    main()
