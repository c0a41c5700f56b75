"""A test's name in few cells. What its rivals share goes before what tells it from them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

_CALL = re.compile(r"(.*?)(?:(?<! )\((.*?)\))?((?: - [^()]*)?(?: \(\d+\))?)", re.DOTALL)
_SCOPE = re.compile(r"(?<=::)|(?<=\.)(?=[^\W\d])(?!\w+::|[^<]*>|[^\[]*\])")
_PARAMETER_NAME = re.compile(r"^\w+: ")
_ELIDED = re.compile(r"^(?:\.\.\.|…)(?=\w+: )")  # a pasted report leaves parameters out
_TRUTH = re.compile(r"\b(?:([Tt])rue|([Ff])alse)\b")
_BOILERPLATE = re.compile(r"^Perf_(?=\w)|(?<=\w)_?(?:Tests?|Benchmarks?)(?=[.<])")
_WORD_START = re.compile(r"(?<=[a-z])[A-Z]|(?<![^\W_])[^\W_]")
_LEAST_OWNER = 5
_LEAST_METHOD = 8


class _Name(NamedTuple):
    scopes: tuple[str, ...]  # namespaces and then the class, each with its separator
    method: str
    parameters: tuple[str, ...]
    suffix: str  # a counter or an ordinal

    @property
    def values(self) -> list[str]:
        return [_PARAMETER_NAME.sub("", parameter) for parameter in self.parameters]

    @property
    def initialled(self) -> list[str]:
        """Such as "USP:True" for "UseSharedPool: True"."""
        return [_PARAMETER_NAME.sub(_initials, parameter) for parameter in self.parameters]


def _initials(name: re.Match[str]) -> str:
    return "".join(_WORD_START.findall(name[0])) + ":"


def short_name(name: str, width: int, others: Sequence[str] = ()) -> str:
    """A test's name within `width`, keeping what tells it from the `others`."""
    if cell_len(name) <= width:
        return name
    forms = _forms(_parse(name), [_parse(other) for other in others if other != name], width)
    return next((form for form in forms if cell_len(form) <= width), _cut(name, width))


def with_short_names(sentence: str, names: Sequence[str], width: int) -> str:
    """The sentence, with each of the tests that it names cut to `width`."""
    for name in sorted(names, key=len, reverse=True):
        if name in sentence:
            sentence = sentence.replace(name, short_name(name, width, names))
    return sentence


@lru_cache(2048)
def _parse(name: str) -> _Name:
    call = _CALL.fullmatch(name)
    head, inside, suffix = call.groups("") if call else (name, "", "")
    *scopes, method = _SCOPE.split(head)
    inside = _ELIDED.sub("", inside)
    parameters = re.split(r", (?=\w+: )" if _PARAMETER_NAME.match(inside) else ", ", inside)
    return _Name(tuple(scopes), method, tuple(filter(None, parameters)), suffix)


def _forms(name: _Name, rivals: Sequence[_Name], width: int) -> Iterator[str]:
    """Ever shorter ways to write the name."""
    alike = [rival for rival in rivals if rival.method == name.method]
    namesakes = [rival for rival in alike if rival.scopes == name.scopes]
    strangers = [rival.scopes for rival in alike if rival.scopes != name.scopes]
    keep = 1
    while keep < len(name.scopes) and any(s[-keep:] == name.scopes[-keep:] for s in strangers):
        keep += 1
    owner = "".join(name.scopes[-keep:])
    calls = _calls(name, namesakes)
    yield owner + name.method + calls[0]
    if rivals and all(rival.scopes == name.scopes for rival in rivals):
        owner = ""
    elif not any(
        _BOILERPLATE.sub("", s[-1]) == _BOILERPLATE.sub("", owner) for s in strangers if s
    ):
        owner = _BOILERPLATE.sub("", owner)
    yield from (owner + name.method + call for call in calls)

    # Something that tells has to be cut now. The method keeps its start.
    owners = ["".join(scopes[-keep:]) for scopes in strangers]
    call = calls[-1] if namesakes else name.suffix
    room = width - cell_len(name.method + call)
    if owner and room >= _LEAST_OWNER:
        yield _cut_owner(owner, room, owners) + name.method + call
    owner = _cut_owner(owner, max(width // 4, _LEAST_OWNER), owners) if strangers else ""
    room = width - cell_len(owner)
    least = min(cell_len(name.method), max(room // 2, _LEAST_METHOD))
    if cell_len(call) > room - least:
        call = _tight(call)
    if cell_len(call) > room - least:
        theirs = [_tight(_calls(rival, [name, *namesakes])[-1]) for rival in namesakes]
        call = _cut(call, room - least, theirs)
    methods = [rival.method for rival in rivals]
    yield owner + _cut(name.method, room - cell_len(call), methods) + call


def _tight(call: str) -> str:
    return _TRUTH.sub(r"\1\2", call.replace(", ", ",").replace("(…", "("))


def _calls(name: _Name, namesakes: Sequence[_Name]) -> list[str]:
    """What follows the method: all parameters, those that tell, and then only their values."""
    if not name.parameters:
        return [name.suffix]
    telling = [
        at
        for at, parameter in enumerate(name.parameters)
        if not namesakes or any(parameter not in other.parameters for other in namesakes)
    ]
    gap = "…" * (len(telling) < len(name.parameters))
    lists = [", ".join(name.parameters)]
    # Values alone would mislead where a namesake has other parameters in their places.
    is_ragged = any(_labels(other) != _labels(name) for other in namesakes)
    briefest = name.initialled if is_ragged else name.values
    lists += (gap + ", ".join(own[at] for at in telling) for own in (name.parameters, briefest))
    return [f"({inside}){name.suffix}" for inside in (*lists, *([] if namesakes else ["…"]))]


def _labels(name: _Name) -> list[str]:
    return [parameter.partition(": ")[0] for parameter in name.parameters if ": " in parameter]


def _cut_owner(owner: str, width: int, rivals: Sequence[str]) -> str:
    generic = owner.find("<")
    if generic > 0 and any(rival[:generic] == owner[:generic] for rival in rivals):
        arguments = owner[generic:]
        room = width - cell_len(arguments)
        return (_cut(owner[:generic], room) if room >= _LEAST_OWNER else "") + arguments
    return _cut(owner, width, [_BOILERPLATE.sub("", rival) for rival in rivals])


def _cut(text: str, width: int, rivals: Sequence[str] = ()) -> str:
    """Cut the end; or the middle, if a rival would then read the same."""
    if cell_len(text) <= width or width < 1:
        return text if width > 0 else ""
    shared = max((len(commonprefix([text, rival])) for rival in rivals if rival != text), default=0)
    if shared < width - 1 or width < _LEAST_OWNER:
        return set_cell_size(text, width - 1) + "…"
    starts = (word.start() for word in _WORD_START.finditer(text, 0, shared + 1))
    telling = text[max(max(starts, default=0), shared - width // 3) :]
    telling = _cut(telling, width - width // 3)
    return set_cell_size(text, width - cell_len(telling) - 1) + "…" + telling
