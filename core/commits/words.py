"""How well a commit's words match a benchmark's. Rare words count for more."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

from msgspec import Struct

from perftriage.core.commits.paths import ClassifiedFile
from perftriage.core.model.commit import Commit

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
_LABEL = re.compile(r"\w+:")  # of a parameter, as in "Size: 512"
_EMPTY_WORDS = frozenset(
    _WORD.findall(
        "time bench benchmark perf performance test micro true false none null class function "
        "self the and for with from def return new var public private static void int param "
        "setup src system microsoft then use of to in is on by as at if or an"
    )
)
# What a benchmark calls or constructs, as opposed to its own variables.
_USED = re.compile(r"\b([A-Za-z_]\w*)\s*[(<]|\b([A-Z]\w*)")
# Every title says what it does; that is no word about a benchmark of adding or removing.
_OPENING = re.compile(
    r"^(\[?[\w/, .]{1,20}[:\]] ?){0,3}(add|remove|fix|update|make|set)\w{0,3}\b", re.I
)
_WHOLE = "="  # marks a term that matches only a whole identifier
_LONGEST_BODY = 4_000
_MOST_PATHS = 30
# What a word is worth by its place in the benchmark, and by its place in the commit.
_NAME, _PARAMETER, _SOURCE = 1.0, 0.7, 0.5
_TITLE, _PATH, _SYMBOL, _BESIDE, _BODY = 1.0, 1.0, 1.0, 0.5, 0.5
_USUAL_TERMS = 60  # a longer text matches by chance, so each of its matches is worth less


def _stem(word: str) -> str:
    word = word.lower()
    return word[:-1] if len(word) > 3 and word.endswith("s") and word[-2] not in "su" else word


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    """Words, neighbours joined, and whole identifiers: `thread_pool` meets "ThreadPool"."""
    words = [word.lower() for word in _WORD.findall(text)]
    joined = [one + two for one, two in pairwise(words) if not {one, two} & _EMPTY_WORDS]
    names = _IDENTIFIER.findall(text)
    return _stems((*words, *joined, *names)) | {_WHOLE + stem for stem in _stems(names)}


def _stems(words: Iterable[str]) -> frozenset[str]:
    stems = (_stem(word.replace("_", "")) for word in words)
    return frozenset(stem for stem in stems if len(stem) > 1) - _EMPTY_WORDS


def _terms_of(texts: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(terms, texts))


def family(test: str) -> str:
    """The test's class, without type arguments: what related tests share."""
    name = re.sub(r"<.*>", "", test.partition("(")[0]).partition("[")[0] or test
    return name.rpartition(".")[0] or name


def in_namespace(test: str, path: str) -> bool:
    """Whether one of the file's folders is named after the test's namespace or module."""
    namespace = family(test).split(".")
    return not _terms_of(namespace[:-1] or namespace).isdisjoint(_terms_of(path.split("/")[:-1]))


class Query(Struct, frozen=True):
    weights: dict[str, float]
    used: frozenset[str]  # whole identifiers in the benchmark's source

    @classmethod
    def of(cls, test: str, source: str = "") -> "Query":
        name, _, parameters = test.partition("(")
        # The source's names count only whole: their parts would match nearly everything.
        used = _stems(called or named for called, named in _USED.findall(source))
        weights = dict.fromkeys(_terms_of(_LABEL.sub("", parameters).split(",")), _PARAMETER)
        weights |= dict.fromkeys(_terms_of(name.split(".")), _NAME)
        weights = {term: weight for term, weight in weights.items() if term[0] != _WHOLE}
        weights |= {_WHOLE + stem: _SOURCE for stem in used}
        return cls(weights, used)


class Match(Struct, frozen=True):
    strength: float
    reasons: tuple[str, ...]
    paths: tuple[str, ...]  # the best first


class _Field(Struct, frozen=True):
    name: str
    worth: float
    terms: frozenset[str]


def _fields(commit: Commit, places: Sequence[ClassifiedFile]) -> list[_Field]:
    code = [place.change for place in places if not place.kind]
    beside = [place.change for place in places if place.kind in ("tests", "benchmarks")]
    fields = (
        ("path", _PATH, [part for change in code for part in change.path.split("/")]),
        ("symbol", _SYMBOL, [symbol for change in code for symbol in change.symbols]),
        ("title", _TITLE, [_OPENING.sub(lambda m: m[0][: m.start(2)], commit.title)]),
        ("label", _TITLE, commit.labels),
        ("tests", _BESIDE, [t for c in beside for t in (*c.path.split("/"), *c.symbols)]),
        ("message", _BODY, commit.body[:_LONGEST_BODY].splitlines()),
    )
    found = ((name, worth, _terms_of(texts)) for name, worth, texts in fields)
    return [_Field(n, worth / max(1, len(t) / _USUAL_TERMS) ** 0.25, t) for n, worth, t in found]


def match_all(
    query: Query, commits: Sequence[Commit], places: Sequence[Sequence[ClassifiedFile]]
) -> list[Match]:
    fields = [_fields(*pair) for pair in zip(commits, places, strict=True)]
    holders = Counter(
        term
        for own in fields
        for term in query.weights
        if any(term in field.terms for field in own)
    )
    rarest = math.log1p(len(commits))
    worth = {
        term: query.weights[term] * math.log1p(len(commits) / count) / rarest
        for term, count in holders.items()
    }
    return [_match(query, worth, *pair) for pair in zip(fields, places, strict=True)]


def _match(
    query: Query,
    worth: dict[str, float],
    fields: Sequence[_Field],
    places: Sequence[ClassifiedFile],
) -> Match:
    def value(found: Iterable[str]) -> float:
        return math.fsum(worth[term] for term in found if term in worth)

    def path_value(place: ClassifiedFile) -> float:
        change = place.change
        own = _terms_of((PurePosixPath(change.path).name, *change.symbols))
        return value(own) + value(_terms_of(change.path.split("/")))

    strength = math.fsum(
        rarity * max((field.worth for field in fields if term in field.terms), default=0)
        for term, rarity in worth.items()
    )
    valued = [(path_value(place), place) for place in places] if strength else []
    best = [place for v, place in sorted(valued, key=lambda p: (bool(p[1].kind), -p[0])) if v]
    code = [place.change for place in best if not place.kind]
    reasons = []
    if touched := next((c.path for c in code if value(_terms_of(c.path.split("/")))), ""):
        reasons.append(f"touches {_short(touched, worth)}")
    symbols = [symbol for change in code for symbol in change.symbols if value(terms(symbol))]
    if symbols:
        symbol = max(symbols, key=lambda name: value(terms(name)))
        used = _stem(symbol.replace("_", "")) in query.used
        how = "which the benchmark uses" if used else "named like the test"
        reasons.append(f"changes {symbol}, {how}")
    told = fields[0].terms | fields[1].terms
    for field in fields[2:]:
        if fresh := sorted((field.terms - told) & worth.keys(), key=lambda t: (-worth[t], t)):
            verb = "its tests mention" if field.name == "tests" else f"its {field.name} says"
            reasons.append(f"{verb} {', '.join(_distinct(fresh)[:3])}")
            told |= field.terms
    return Match(strength, tuple(reasons), tuple(p.change.path for p in best[:_MOST_PATHS]))


def _distinct(found: Sequence[str]) -> list[str]:
    """The words, without the joined forms of words that are there already."""
    plain = dict.fromkeys(term.removeprefix(_WHOLE) for term in found)
    return [term for term in plain if not any(other != term and other in term for other in plain)]


def _short(path: str, worth: dict[str, float]) -> str:
    """The file, after the folder that matches best."""
    *folders, name = path.split("/")
    if not folders:
        return name
    folder = max(reversed(folders), key=lambda part: len(terms(part) & worth.keys()))
    return f"{folder}/{name}" if folder == folders[-1] else f"{folder}/…/{name}"
