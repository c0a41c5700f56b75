"""What the formats that are one JSON document share."""

import json
from typing import NoReturn, TypeVar

import msgspec

from perftriage.core.errors import InputError
from perftriage.core.history.files.dates import parse_date
from perftriage.core.text import MEGABYTE, decode_json

T = TypeVar("T")

DOCUMENT_MEGABYTES = 256
_DEEPEST = 64
_TOO_DEEP = f"it is nested more than {_DEEPEST} levels deep, or has a huge number. Export it again."


def parse_document(text: str) -> object:
    if len(text) > DOCUMENT_MEGABYTES * MEGABYTE:
        raise InputError(f"it is over the limit of {DOCUMENT_MEGABYTES} MB. Split it.")
    try:
        document = decode_json(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Mend it or export it again."
        ) from None
    except ValueError:
        raise InputError(_TOO_DEEP) from None
    _refuse_deep(document)
    return document


def _refuse_deep(document: object) -> None:
    level = [document]
    for _ in range(_DEEPEST):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in (dict, list)
        ]
    if level:
        raise InputError(_TOO_DEEP)


def shaped(document: object, shape: type[T], what: str) -> T:
    try:
        return msgspec.convert(document, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{what} is not laid out as expected ({error}). Export it again."
        ) from None


def first_has(entries: object, *keys: str) -> bool:
    """Whether this is a list that begins with an object that has one of the keys."""
    first = entries[0] if isinstance(entries, list) and entries else None
    return isinstance(first, dict) and any(key in first for key in keys)


def date_of(written: str | float | None) -> float | None:
    """Tools write ISO dates or time since the epoch, so there is no order to ask about."""
    if written is None or written == "":
        return None
    try:
        return parse_date(str(written), _no_order)
    except ValueError:
        raise InputError(f"{str(written)[:40]!r} is not a date. Write it as 2026-01-31.") from None


def _no_order() -> NoReturn:
    raise ValueError("the day or the month may come first")
