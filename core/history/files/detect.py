"""Telling a file's format from its content, and handing it to that format's reader."""

import re
from pathlib import Path

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector, ResultFile
from perftriage.core.history.files.documents import parse_document
from perftriage.core.history.files.folders import (
    DOCUMENT_SUFFIXES,
    LINES_SUFFIXES,
    TABLE_SUFFIXES,
)
from perftriage.core.history.files.formats import (
    action_benchmark,
    asv,
    benchmark_dotnet,
    json_lines,
    perf_lab,
    pytest_benchmark,
)
from perftriage.core.history.files.formats.table import table_rows
from perftriage.core.history.files.rows import collect_rows
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import MEGABYTE, decode, read_text

_ROWS_MEGABYTES = 1024
_DOCUMENT_MEGABYTES = 256
_HEAD_BYTES = 256 * 1024
_DOCUMENT_FORMATS = (benchmark_dotnet, perf_lab, asv, action_benchmark, pytest_benchmark)
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\[\]])')
# Quotes are escaped inside a JSON string, so the body of a saved issue never matches.
_RESULT_KEY = re.compile(
    r'(?<!\\)"(?:benchmarks|hostenvironmentinfo|counters|commit_hash|entries|machine_info|value)"'
    r"\s*:",
    re.IGNORECASE,
)
_ISSUE_KEY = re.compile(r'(?<!\\)"body"\s*:')


def read_file(path: Path) -> str:
    is_document = path.suffix.lower() in DOCUMENT_SUFFIXES
    return read_text(path, _DOCUMENT_MEGABYTES if is_document else _ROWS_MEGABYTES)


def collect_text(
    text: str, place: ResultFile, options: FileSettings, into: Collector
) -> str | None:
    """The name of the format that was read, or None when these are not results."""
    suffix = place.path.suffix.lower()
    if (script := action_benchmark.json_of(text)) is not None:
        return _collect_document(script, place, options, into)
    is_json = _JSON_START.match(text) is not None
    if not is_json and (rows := table_rows(text)):
        collect_rows(rows, place, options, into)
        return "table"
    if json_lines.starts_with_records(text) or suffix in LINES_SUFFIXES and text[:1] != "[":
        collect_rows(json_lines.line_rows(text), place, options, into)
        return "JSON Lines"
    return _collect_document(text, place, options, into) if is_json or suffix == ".json" else None


def _collect_document(
    text: str, place: ResultFile, options: FileSettings, into: Collector
) -> str | None:
    if len(text) > _DOCUMENT_MEGABYTES * MEGABYTE:
        raise InputError(f"it is over the limit of {_DOCUMENT_MEGABYTES} MB. Split it.")
    document = parse_document(text)
    for reader in _DOCUMENT_FORMATS:
        if reader.recognises(document):
            reader.collect(document, place, into)
            return str(reader.NAME)
    if isinstance(document, list) and any(map(json_lines.is_record, document[:10])):
        collect_rows(json_lines.array_rows(document), place, options, into)
        return "JSON array"
    return None


def looks_like_results(path: Path) -> bool:
    """From the name and the first lines alone. A saved issue does not, even as JSON."""
    if path.is_dir() or path.suffix.lower() in (*TABLE_SUFFIXES, *LINES_SUFFIXES, ".js"):
        return True
    if not path.is_file():
        return False  # a pipe can be read only once
    try:
        with path.open("rb") as file:
            head = decode(file.read(_HEAD_BYTES))
        if _JSON_START.match(head):
            return bool(_RESULT_KEY.search(head)) and not _ISSUE_KEY.search(head)
        rows = table_rows(head)
    except (OSError, InputError):
        return False
    # An issue's own tables are Markdown, and have headings such as "Name | Value".
    is_table = rows is not None and bool({"commit", "date"} & rows.header.positions.keys())
    return is_table or action_benchmark.json_of(head) is not None
