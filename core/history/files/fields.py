"""What a file says of its run beside the results: a JSON document's keys, or `key: value` lines."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NoReturn

from perftriage.core.history.files.cells import parse_date
from perftriage.core.history.files.collector import ResultFile, RunInfo, field_key
from perftriage.core.settings.history import FileSettings

_SOURCE = "(?:git|vcs|scm|source|github|ci)?"
_COMMIT = re.compile(
    rf"{_SOURCE}(?:commit(?:hash|sha1?|id)?|revision|rev|sha1?)|git(?:hash|head)|githeadsha1?"
)
_COMMIT_DATE = re.compile(rf"{_SOURCE}commit(?:ter)?(?:date|time|timestamp)")
_BRANCH = re.compile(rf"{_SOURCE}(?:commit)?branch(?:name)?")
_HASH = re.compile(r"[0-9a-fA-F]{7,64}(?:\W{1,2}dirty\)?|\+)?(?!\S)")
_TAG = re.compile(r"v?\d+\.\d\S*$")
_LINE = re.compile(r"^[ \t]*([A-Za-z][\w.-]{0,60})(?:: +|=)(\S.{0,200})$", re.MULTILINE)
_DEEPEST = 3


def fields_in_text(text: str) -> dict[str, str]:
    """Those that have one value in the whole text."""
    values: dict[str, set[str]] = {}
    for name, value in _LINE.findall(text):
        values.setdefault(name, set()).add(value.strip())
    return {name: seen.pop() for name, seen in values.items() if len(seen) == 1}


def fields_in_document(document: object) -> dict[str, str]:
    """By their own key and by their dotted path. The outermost comes first."""
    fields: dict[str, str] = {}
    level = [("", document[0] if isinstance(document, list) and document else document)]
    for _ in range(_DEEPEST):
        entries = [
            (path, key, value)
            for path, parent in level
            if isinstance(parent, dict)
            for key, value in parent.items()
        ]
        for path, key, value in entries:
            if isinstance(value, str | int | float):
                fields.setdefault(key, str(value))
                fields.setdefault(path + key, str(value))
        level = [(f"{path}{key}.", value) for path, key, value in entries]
    return fields


def stated_run(fields: Mapping[str, str]) -> RunInfo:
    """The commit, its date and its branch, where fields have their usual names."""
    stated: dict[re.Pattern[str], str] = {}
    for name, value in fields.items():
        if (meaning := _meaning(name)) is _COMMIT:
            found = _HASH.match(value) or "commit" in name.lower() and _TAG.match(value)
            value = found[0] if found else ""
        if meaning and value:
            stated.setdefault(meaning, value)
    branch = stated.get(_BRANCH)
    return RunInfo(
        stated.get(_COMMIT, ""),
        date_in(stated.get(_COMMIT_DATE, "")),
        origin=(("Branch", branch),) if branch else (),
    )


def with_fields(file: ResultFile, fields: Mapping[str, str]) -> ResultFile:
    """What a file says of itself counts before what its name does."""
    stated = stated_run(fields)
    by_key = {field_key(name): value for name, value in reversed(list(fields.items()))}
    return file._replace(
        commit=stated.commit or file.commit,
        date=stated.date or file.date or date_in(by_key.get("date", "")),
        origin=stated.origin,
        fields=by_key,
    )


def is_of_run(name: str, options: FileSettings) -> bool:
    """Whether a field says which run a result is from."""
    return bool(_meaning(name)) or field_key(name) in ("date", *map(field_key, options.fields))


def date_in(text: str) -> float | None:
    """None unless the text is plainly a date."""
    with suppress(ValueError):
        return parse_date(text, no_order) if text else None
    return None


def no_order() -> NoReturn:
    raise ValueError("the day or the month may come first")


@lru_cache(maxsize=4096)
def _meaning(name: str) -> re.Pattern[str] | None:
    key = field_key(name)
    return next((each for each in (_COMMIT, _COMMIT_DATE, _BRANCH) if each.fullmatch(key)), None)
