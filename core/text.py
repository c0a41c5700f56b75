"""Outside text: decoding what people saved, and making it safe for a terminal."""

import codecs
import re
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO

from perftriage.core.errors import InputError

# C0 and C1 controls except tab and newline, line separators, bidi overrides, lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
MEGABYTE = 1024 * 1024


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def printable(text: str) -> str:
    """The text with every control character shown as a symbol. Tabs and newlines stay."""
    return _UNSAFE.sub(_visible, text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:2000]
    if head[1::2].count(0) > len(head) / 4:
        return "utf-16-le"
    if head[::2].count(0) > len(head) / 4:
        return "utf-16-be"
    return "utf-8"


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252, with or without a BOM; every line ends in a newline."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        # One damaged byte must not turn every μ of a UTF-8 file into two other letters.
        text = data.decode(encoding, "replace")
        if encoding == "utf-8" and text.replace("\ufffd", "").isascii():
            text = data.decode("cp1252", "replace")
    return re.sub("\r+\n?", "\n", text) if "\r" in text else text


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
