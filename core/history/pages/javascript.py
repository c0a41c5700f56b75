"""Finding literals in JavaScript without running it, in one pass and with no recursion."""

import re

_STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|`(?:[^`\\]++|\\.)*+`"""
_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_KEY = re.compile(rf"{_GAP}({_STRING}|[\w$]++){_GAP}:{_GAP}", re.DOTALL)
_TO_COMMA = re.compile(rf"""(?:[^][(){{}}'"`/,]++|{_STRING}|{_COMMENT}|/)*+""", re.DOTALL)
_TO_BRACKET = re.compile(rf"""(?:[^][(){{}}'"`/]++|{_STRING}|{_COMMENT}|/)*+""", re.DOTALL)
_ITEM = re.compile(rf"{_GAP}({_STRING}|[\w.+-]++){_GAP}(?:,|\Z)", re.DOTALL)
_REST = re.compile(_GAP)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_DEEPEST = 100


class ScriptError(Exception):
    """Says, as a clause, what about the script was not understood."""


def read_object(script: str, start: int) -> dict[str, int]:
    """Where each value begins in the object that opens at `start`. Values may be any code."""
    starts: dict[str, int] = {}
    position = start
    while script[position] != "}":
        position += 1
        if key := _KEY.match(script, position):
            position = key.end()
            starts.setdefault(_unquoted(key[1]), position)
        position = _end_of_value(script, position)
        if script[position] not in ",}":
            raise ScriptError("its brackets do not match")
    return starts


def _end_of_value(script: str, position: int) -> int:
    depth = 0
    while True:
        position = _skip(_TO_BRACKET if depth else _TO_COMMA, script, position)
        mark = script[position : position + 1]
        if mark in ("", "'", '"', "`"):
            raise ScriptError("its data is cut short")
        if mark not in "[({" and depth == 0:
            return position
        depth += 1 if mark in "[({" else -1
        if depth > _DEEPEST:
            raise ScriptError(f"it is nested more than {_DEEPEST} deep")
        position += 1


def _skip(pattern: re.Pattern[str], script: str, position: int) -> int:
    match = pattern.match(script, position)
    return match.end() if match else position


def read_array(script: str, start: int) -> list[str]:
    """The items of a flat array of literals, with strings unquoted."""
    if not script.startswith("[", start):
        raise ScriptError("a column is not an array")
    end = script.find("]", start)
    if end > 0 and (items := _plain_items(script[start + 1 : end])) is not None:
        return items
    end = _skip(_TO_BRACKET, script, start + 1)
    if not script.startswith("]", end):
        raise ScriptError("a column is cut short, or holds more than plain values")
    items, position = [], start + 1
    while item := _ITEM.match(script, position, end):
        items.append(_unquoted(item[1]))
        position = item.end()
    if _skip(_REST, script, position) < end:
        raise ScriptError("a column holds more than plain values")
    return items


def _plain_items(text: str) -> list[str] | None:
    """A fast path for the usual array: numbers, or simple strings in one kind of quote."""
    text = text.strip().removesuffix(",")
    if not text or any(mark in text for mark in "\\/`[("):
        return None
    quote, other = ('"', "'") if text[0] == '"' else ("'", '"')
    if other in text:
        return None
    if quote not in text:
        return text.split(",")
    parts = text.split(quote)
    separators = {part.strip() for part in set(parts[2:-1:2])}
    regular = len(parts) % 2 and separators <= {","} and not (parts[0] + parts[-1]).strip()
    return parts[1::2] if regular else None


def _unquoted(literal: str) -> str:
    if literal[0] not in "'\"`":
        return literal
    return _ESCAPE.sub(lambda m: m[3] or chr(int(m[1] or m[2], 16)), literal[1:-1])
