"""What a format of results provides, and the text that it is given."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from perftriage.core.history.files.collector import Collector, ResultFile
from perftriage.core.history.files.documents import parse_document
from perftriage.core.settings.history import FileSettings

JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\[\]])')
_OBJECT = re.compile(r"\{.*\}\s*")
_LOOK_AHEAD = 100_000


@dataclass
class ResultText:
    """A file's text or a run's output. `file` need not exist: it names the text in messages."""

    text: str
    file: ResultFile
    options: FileSettings

    @cached_property
    def document(self) -> object:
        """The text as JSON, decoded once for all formats. None when it is not meant as JSON."""
        is_json = JSON_START.match(self.text) or self.file.path.suffix.lower() == ".json"
        return parse_document(self.text) if is_json and not self._is_json_lines() else None

    def _is_json_lines(self) -> bool:
        first, _, rest = self.text[:_LOOK_AHEAD].lstrip().partition("\n")
        return bool(_OBJECT.fullmatch(first) and rest.lstrip().startswith("{"))


class ResultFormat(NamedTuple):
    name: str
    suffixes: tuple[str, ...]  # of the files that a search of a folder reads
    shows_in: Callable[[str], object]  # true of this format's first lines, and not of an issue's
    read: Callable[[ResultText, Collector], bool]  # False when the text is another format
    names_tests: bool = True  # False where a name is only a command, or a default


def json_format(
    name: str,
    keys: tuple[str, ...],
    recognises: Callable[[Any], bool],
    collect: Callable[[Any, ResultFile, Collector], None],
) -> ResultFormat:
    """A format that is one JSON document, with one of the lower-case `keys` near its start."""

    def read(source: ResultText, into: Collector) -> bool:
        if found := recognises(source.document):
            collect(source.document, source.file, into)
        return found

    return ResultFormat(name, (".json",), lambda head: has_key(head, *keys), read)


def has_key(head: str, *keys: str) -> bool:
    """Whether the start of some JSON, other than a saved issue, has one of the keys."""
    # Quotes are escaped inside a JSON string, so what a string holds never matches.
    written = re.findall(r'(?<!\\)"(\w+)"\s*:', head) if JSON_START.match(head) else []
    return "body" not in written and any(key.lower() in keys for key in written)
