"""The checks that every write of every job passes."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from pathlib import PurePosixPath
from xml.etree import ElementTree

import yaml

from lessonkit.errors import ToolError
from lessonkit.patching.placeholders import placeholder_in
from lessonkit.project import notebooks
from lessonkit.project.masking import credentials_in, masked_output
from lessonkit.project.masks import Masks
from lessonkit.project.sandbox import plain_text
from lessonkit.project.saving import saved_like
from lessonkit.project.syntax import syntax_fault

PARSERS: dict[str, Callable[[str], object]] = {
    ".json .ipynb .geojson .webmanifest": json.loads,
    ".jsonl .ndjson": lambda text: [json.loads(row) for row in text.split("\n") if row.strip()],
    ".toml": tomllib.loads,
    ".yaml .yml": lambda text: list(yaml.compose_all(text, yaml.SafeLoader)),
    ".xml .svg .xsd .xsl .xslt .xhtml .plist .csproj .xaml .resx": ElementTree.fromstring,
    ".ini .cfg": lambda text: configparser.RawConfigParser(allow_no_value=True).read_string(text),
}
PARSE_ERRORS = (ValueError, SyntaxError, RecursionError, yaml.YAMLError, configparser.Error)


def checked_bytes(path: str, old: bytes | None, text: str, masks: Masks) -> bytes:
    """The bytes to save for `text`, an edit of what a model was shown of the file."""
    if re.search("\r(?!\n)|\0", text):
        raise ToolError("That has a lone carriage return or a null. Write it as an escape.")
    saved, text = plain_text(old or b"", path), text.removeprefix("\ufeff")
    was, cells = notebooks.as_cells(saved, path), notebooks.as_cells(text, path)
    new = masks.take_off(cells, was, path)
    if line := placeholder_in(was, new, path):
        raise ToolError(
            f"{path} was not changed, because `{_masked(line, new, path)}` would replace real "
            "lines. Write out every line that should stay, or change one part with edit_file. "
            "To delete lines, put no comment in their place."
        )
    if path.lower().endswith(".ipynb") and (was != saved or not saved or cells != text):
        base = saved if was != saved else text if cells != text else notebooks.EMPTY
        new = saved if old and new == was else notebooks.with_cells(base, new)
    # A file that we couldn't parse before may be a template, or for a newer language version.
    is_strict = bool(saved.strip()) or (bool(new) and not re.search(r"(?m)^\s*\{[{%]", new))
    if is_strict and (fault := _fault(new, path)) and not (saved.strip() and _fault(saved, path)):
        fault = _masked(fault, new, path)
        raise ToolError(f"{path} was not changed, because it would not parse: {fault}.")
    if (data := saved_like(old or b"", new)) == old:
        raise ToolError(f"That leaves {path} as it was. Change something.")
    return data


def _fault(text: str, path: str) -> str | None:
    suffix = PurePosixPath(path).suffix.lower()
    for suffixes, parse in PARSERS.items():
        if suffix in suffixes.split():
            try:
                parse(text)
            except PARSE_ERRORS as error:
                return " ".join(str(error).split())
    return syntax_fault(text, path)


def _masked(part: str, text: str, path: str) -> str:
    return masked_output(part, credentials_in(text, path))[:300]
