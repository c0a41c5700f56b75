"""The filter language: `verdict:noise os:linux arch:arm64 delta>10 Json`.

Terms must all hold. A comma offers alternatives, a leading minus negates, quotes keep spaces.
"""

import operator
import re
from collections.abc import Callable
from functools import partial

from perftriage.core.errors import InputError
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.row import Row
from perftriage.core.model.view import View

Predicate = Callable[[Row], bool]

_TERM = re.compile(r'(?:"[^"]*"?|[^\s"])+')
_FIELD = re.compile(r"([a-z]+):(.*)")
_COMPARISON = re.compile(r"(delta|tests|points|runs)(>=|<=|>|<|=)(.*)")
_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
}
_FIELDS: dict[str, Callable[[str, Row], bool]] = {
    "verdict": lambda word, row: row.verdict.startswith(word),
    "os": lambda word, row: word in f"{row.platform.partition('/')[0]} {row.config}".lower(),
    "arch": lambda word, row: row.platform.lower().partition("/")[2].startswith(word),
    "config": lambda word, row: word in row.config.lower(),
    "queue": lambda word, row: word in row.queue.lower(),
    # A close or a transfer took the label away, so a label must not hide what has come back.
    "label": lambda word, row: (
        f"\n{word}\n" in row.labels or row.rule.traits.view is View.REOPEN or row.is_transferred
    ),
    "assignee": lambda word, row: _is_assigned(word.removeprefix("@"), row),
    "rule": lambda word, row: word in f"{row.rule} {row.rule.traits.title}".lower(),
    "event": lambda word, row: word in f"{row.event} {row.event_name}".lower(),
    "test": lambda word, row: word in row.test_names.lower(),
}


def parse_filter(text: str) -> Predicate:
    terms = [_signed(term.replace('"', "").lower()) for term in _TERM.findall(text)]
    if len(terms) == 1:
        return terms[0]
    return lambda row: all(term(row) for term in terms)


def _signed(term: str) -> Predicate:
    if len(term) > 1 and term.startswith("-"):
        positive = _term(term[1:])
        return lambda row: not positive(row)
    return _term(term)


def _term(term: str) -> Predicate:
    if comparison := _COMPARISON.fullmatch(term):
        return _compare(*comparison.groups())
    field = _FIELD.fullmatch(term)
    # "Size: 512" is part of a test's name, not a field.
    if field and (field[1] in _FIELDS or field[2][:1].strip()):
        return _match(field[1], [word for word in field[2].split(",") if word])
    return lambda row: term in f"{row.label} {row.title} {row.test_names}".lower()


def _match(field: str, words: list[str]) -> Predicate:
    if field not in _FIELDS:
        known = f"{', '.join(_FIELDS)}, delta>, tests> or points>"
        raise InputError(f"{field}: is not a field. Use {known}.")
    if field == "verdict":
        for word in words:
            if not any(verdict.startswith(word) for verdict in Verdict):
                raise InputError(f"{word} is not a verdict. Use {', '.join(Verdict)}.")
    choices = [partial(_FIELDS[field], word) for word in words]
    if len(choices) == 1:
        return choices[0]
    return lambda row: not choices or any(choice(row) for choice in choices)


def _is_assigned(who: str, row: Row) -> bool:
    special = {"me": row.is_mine, "none": not row.assignees, "any": bool(row.assignees)}
    return special.get(who, who in map(str.lower, row.assignees))


def _compare(field: str, symbol: str, number: str) -> Predicate:
    try:
        bound = float(number.rstrip("%"))
    except ValueError:
        raise InputError(f"{field}{symbol} needs a number, as in {field}{symbol}10.") from None
    holds = _OPERATORS[symbol]
    if field == "tests":
        return lambda row: holds(row.test_count, bound)
    if field in ("points", "runs"):
        return lambda row: not row.pending and holds(row.later_points, bound)
    return lambda row: row.change is not None and holds(row.change, bound)
