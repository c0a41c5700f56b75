"""Outside text: decoding what people saved, and making it safe for a terminal."""

import json
import math
import re
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO, Any

from perftriage.core.errors import InputError

# C0 and C1 controls except tab and newline, line separators, bidi overrides, lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Bytes often fit several encodings, and charset-normalizer's own favourite can be Chinese for
# "café". Of its readable answers, the lowest number here wins.
_ENCODINGS = {"utf_8": 0, "cp1252": 1, "latin_1": 2} | dict.fromkeys(
    ("utf_16", "utf_16_le", "utf_16_be", "utf_32"), 3
)
_UNREADABLE_CHAOS = 2.5  # UTF-16 taken a byte at a time scores about 4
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


def decode(data: bytes) -> str:
    """The text of UTF-8, UTF-16 or Windows-1252 bytes, with a plain newline ending each line."""
    from charset_normalizer import from_bytes  # too slow to import for the first frame

    matches = from_bytes(
        data, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    text = str(min(matches, key=lambda m: (m.chaos > _UNREADABLE_CHAOS, _ENCODINGS[m.encoding])))
    return re.sub("\r+\n?", "\n", text) if "\r" in text else text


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
    return decode(data)
