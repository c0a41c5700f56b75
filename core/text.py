"""Outside text: decoding what people saved, and making it safe for a terminal."""

import json
import re
from collections.abc import Sequence
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO, Any

from perftriage.core.errors import InputError

# C0 and C1 controls except tab and newline, line separators, bidi overrides, lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ENCODINGS = frozenset(
    ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
)
# The group is half a surrogate pair, which could be neither stored nor printed.
_JSON_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
MEGABYTE = 1024 * 1024


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def printable(text: str) -> str:
    """The text with every control character shown as a symbol. Tabs and newlines stay."""
    return _UNSAFE.sub(_visible, text.replace("\r\n", "\n"))


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c", or "a, b and 3 more"."""
    shown = list(items[:most])
    if len(items) > len(shown):
        shown.append(f"{len(items) - len(shown)} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def decode(data: bytes, encoding: str = "utf-8-sig") -> str:
    """The text, with a plain newline ending each line."""
    text = data.decode(encoding, errors="replace")
    return re.sub("\r+\n?", "\n", text) if "\r" in text else text


def decode_saved(data: bytes, name: object) -> str:
    """The text of a file that a person saved, whichever encoding their program chose."""
    # `chardet.detect` would go on to guess the language, at 70 ms and 25 MB for every launch.
    from chardet import EncodingEra
    from chardet.pipeline.orchestrator import _run_pipeline_core as rank_encodings

    plain = re.sub(_COLOUR.pattern.encode(), b"", data)  # a coloured log is still text
    best = rank_encodings(plain, EncodingEra.ALL, len(plain), include_encodings=_ENCODINGS)[0]
    if best.encoding is None:
        raise InputError(f"{name} is not text. Save it as UTF-8.")
    return decode(data, best.encoding)


def decode_json(text: str) -> Any:
    """Decode JSON, with the NaN that Python's tools write. Raises ValueError."""
    try:
        return json.loads(_JSON_ESCAPE.sub(lambda m: "\ufffd" if m[1] else m[0], text))
    except RecursionError as error:
        raise ValueError(error) from None


def read_at_most(file: IO[bytes] | BufferedIOBase, size: int) -> bytes:
    """Like `file.read(size)`, which reserves `size` bytes however few there are to read."""
    data = BytesIO()
    while chunk := file.read(min(MEGABYTE, size - data.tell())):
        data.write(chunk)
    return data.getvalue()


def read_text(path: Path, limit_megabytes: int) -> str:
    limit = limit_megabytes * MEGABYTE
    try:
        too_large = path.stat().st_size > limit
        with path.open("rb") as file:
            data = b"" if too_large else read_at_most(file, limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if too_large or len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit_megabytes} MB. Split or trim it.")
    return decode_saved(data, path)
