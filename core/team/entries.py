"""The record's files: one for each issue, with a line of JSON for each fact that stands.

They are stored data. A line gains fields only with defaults; any other change raises FORMAT.
Whoever can push may have written them, so they are read as outside text.
"""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from msgspec import DecodeError, Meta, Struct, ValidationError, convert, json
from msgspec.structs import asdict

from perftriage.core.model.issue import IssueRef
from perftriage.core.model.team import Fact, Hold
from perftriage.core.text import MEGABYTE, printable

FORMAT = 1
LARGEST_FILE = 16 * MEGABYTE
_LARGEST_ENTRY = MEGABYTE // 4
_LAST_MOMENT = 1e11  # seconds; a later one is no date
_LARGEST_NUMBER = 2**53

_NAME = r"(?!\.+(?:[/#]|$))[\w.-]+"
_REPO = rf"{_NAME}/{_NAME}"
_PATHS = {
    re.compile(rf"issues/({_REPO})/\d+xx/(\d+)\.jsonl", re.ASCII): "{}#{}",
    re.compile(r"drafts/([0-9a-f]+)\.jsonl"): "draft:{}",
    re.compile(rf"notes/({_REPO})\.jsonl", re.ASCII): "{}",
    re.compile(r"(lab)\.jsonl"): "{}",
}
_HOLD_PATH = re.compile(r"holds/([0-9a-f]+)\.json")
# By a field's name, at any depth: these end up in git's arguments, in requests and in mentions.
_COMMIT = re.compile(r"(\w[\w./+:@~^ -]*)?")
_LOGIN = re.compile(r"\w[\w./-]*(\[bot])?", re.ASCII)
_SHAPES = {
    **dict.fromkeys(("sha", "parent", "baseline", "compare", "culprits", "withdraws"), _COMMIT),
    **dict.fromkeys(("authors", "area_owners"), _LOGIN),
    "repo": re.compile(_REPO, re.ASCII),
}
_MOMENTS = frozenset(("at", "until", "did"))

Kinds = Mapping[str, Any]  # each kind of fact that this program knows, with its record's type


class EntryFlaw(StrEnum):
    """Why an entry was skipped."""

    DAMAGED = "damaged"
    OVERSIZE = "oversize"
    NEWER = "newer"


class _Line(Struct):
    format: int
    at: float
    by: Annotated[str, Meta(max_length=100)]
    kind: str
    issue: str
    subject: str
    record: Any
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{8,64}$")]


class IssueFile(NamedTuple):
    facts: list[Fact]
    newer: list[bytes]  # lines that a newer program may understand, and that must stay
    flaws: list[EntryFlaw]


class _FlawedError(Exception):
    def __init__(self, flaw: EntryFlaw) -> None:
        self.flaw = flaw


def path_of(key: str) -> str | None:
    """None for what has no place in the record, such as a saved file, whose key is its path."""
    if ref := IssueRef.of_key(key):
        path = f"issues/{ref.repo}/{ref.number // 100}xx/{ref.number}.jsonl"
    elif key.startswith("draft:"):
        path = f"drafts/{key.removeprefix('draft:')}.jsonl"
    else:
        path = f"notes/{key}.jsonl" if "/" in key else f"{key}.jsonl"
    return path if _key_in(path) == key else None


def key_at(path: str) -> str | None:
    key = _key_in(path)
    return key if key and path_of(key) == path else None


def _key_in(path: str) -> str | None:
    found = ((pattern.fullmatch(path), key) for pattern, key in _PATHS.items())
    return next((key.format(*match.groups()) for match, key in found if match), None)


def hold_path(holder: str) -> str:
    return f"holds/{holder}.json"


def holder_at(path: str) -> str | None:
    return found[1] if (found := _HOLD_PATH.fullmatch(path)) else None


def outranking(these: Iterable[Fact], those: Iterable[Fact]) -> list[Fact]:
    """The facts among `these` that stand once both are merged, in whichever order."""
    standing = {fact.place: fact for fact in sorted(those, key=_rank)}
    best = {fact.place: fact for fact in sorted(these, key=_rank)}
    return [
        f for place, f in best.items() if place not in standing or f.rank > standing[place].rank
    ]


def _rank(fact: Fact) -> tuple[float, str]:
    return fact.rank


def read_file(key: str, content: bytes, kinds: Kinds) -> IssueFile:
    found = IssueFile([], [], [])
    for line in filter(bytes.strip, content.splitlines()):
        try:
            found.facts.append(_read_line(key, line, kinds))
        except _FlawedError as error:
            found.flaws.append(error.flaw)
            if error.flaw is EntryFlaw.NEWER:
                found.newer.append(line)
    return found


def write_file(old: IssueFile, added: Iterable[Fact]) -> bytes:
    """Oldest first. What was damaged is left to git's history."""
    standing = sorted(outranking([*old.facts, *added], ()), key=_rank)
    return b"".join(line + b"\n" for line in (*map(write_line, standing), *old.newer))


def write_line(fact: Fact) -> bytes:
    record = json.decode(fact.record or "null")
    line = _Line(FORMAT, fact.at, fact.author, fact.kind, fact.issue, fact.subject, record, fact.id)
    return json.encode(line)


def read_hold(content: bytes) -> Hold | EntryFlaw:
    try:
        return _converted(_checked(_versioned(content)), Hold, EntryFlaw.DAMAGED)  # type: ignore[no-any-return]
    except _FlawedError as error:
        return error.flaw


def write_hold(hold: Hold) -> bytes:
    return json.format(json.encode({"format": FORMAT, **asdict(hold)})) + b"\n"


def _read_line(key: str, text: bytes, kinds: Kinds) -> Fact:
    fields = _versioned(text)
    if type(kind := fields.get("kind")) is str and kind not in kinds:
        raise _FlawedError(EntryFlaw.NEWER)  # before the checks, as its fields may mean otherwise
    line: _Line = _converted(_checked(fields), _Line, EntryFlaw.DAMAGED)
    if line.issue != key:
        raise _FlawedError(EntryFlaw.DAMAGED)
    record = None if line.record is None else json.encode(line.record).decode()
    try:
        if record:
            json.decode(record, type=kinds[line.kind])
    except ValidationError as error:
        # A later release may have more verdicts, findings or rules.
        is_newer = str(error).startswith("Invalid enum value")
        raise _FlawedError(EntryFlaw.NEWER if is_newer else EntryFlaw.DAMAGED) from None
    return Fact(key, line.kind, line.subject, record, line.id, line.by, line.at)


def _versioned(text: bytes) -> dict[str, Any]:
    if len(text) > _LARGEST_ENTRY:
        raise _FlawedError(EntryFlaw.OVERSIZE)
    try:
        fields = json.decode(text, type=dict[str, Any])
    except (DecodeError, UnicodeError, RecursionError):
        raise _FlawedError(EntryFlaw.DAMAGED) from None
    if (version := fields.get("format")) != FORMAT:
        raise _FlawedError(
            EntryFlaw.NEWER if type(version) is int and version > 1 else EntryFlaw.DAMAGED
        )
    return fields


def _converted(fields: object, kind: type, flaw: EntryFlaw) -> Any:
    try:
        return convert(fields, kind)
    except ValidationError:
        raise _FlawedError(flaw) from None


def _checked(value: Any, name: str = "", depth: int = 20) -> Any:
    """The value without control characters. Raises if a part of it cannot be what its name says."""
    if type(value) is str:
        if name in _SHAPES and not _SHAPES[name].fullmatch(value):
            raise _FlawedError(EntryFlaw.DAMAGED)
        return value if value.isprintable() else printable(value)
    if not depth:
        raise _FlawedError(EntryFlaw.DAMAGED)
    if type(value) is dict:
        named = name if name in _MOMENTS else ""
        return {_checked(key): _checked(one, named or key, depth - 1) for key, one in value.items()}
    if type(value) is list:
        return [_checked(one, name, depth - 1) for one in value]
    if value is not None:
        is_date = name not in _MOMENTS or 0 <= value < _LAST_MOMENT
        if not is_date or (type(value) is int and abs(value) > _LARGEST_NUMBER):
            raise _FlawedError(EntryFlaw.DAMAGED)
    return value
