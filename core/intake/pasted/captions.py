"""What a job's name, or the text above a table, says of whether it is the old code or the new."""

import re
from collections.abc import Sequence

from msgspec import Struct

Version = tuple[tuple[int, ...], bool, str]  # its numbers, whether it is a release, and else which

_WORDS = r"(?<![a-z])(?:{})(?![a-z])"
_OLDER = re.compile(_WORDS.format("before|base(?:line)?|old|main|master"), re.IGNORECASE)
_NEWER = re.compile(_WORDS.format("after|new|pr|diff"), re.IGNORECASE)
_ONCE = re.compile(r"\b(?:used to|previous(?:ly)?|original(?:ly)?|without)\b", re.IGNORECASE)
_NOW = re.compile(r"\b(?:now|latest|nightly|with (?:my|this|the))\b", re.IGNORECASE)
_VERSION = re.compile(
    r"(?<![\w.])(?P<mark>(?P<net>(?:\.|dot)?NET[ _-]?(?:Core(?:App)? ?|Framework ?)?)"
    r"|v|version |SDK )?(?P<numbers>\d{1,4}(?:\.\d{1,6}){0,3})(?(net)(?:_0)?)"
    r"(?P<early>[- ]?(?:alpha|beta|preview|rc)[ .]?[\d.]*)?(?![^\W_])",
    re.IGNORECASE,
)
_WITHOUT_DOTS = re.compile(r"[2-9]\d\d?")  # as in net472, NetCoreApp31 and Net80
_PLATFORM = re.compile(
    _WORDS.format("x64|x86|arm(?:64)?|windows|linux|ubuntu|macos"), re.IGNORECASE
)
_SENTENCE_END = re.compile(r"(?<=\w)[.!?] +(?=[A-Z])")
_LABEL_WORDS = 4


class Caption(Struct, frozen=True):
    """An age is -1 for the old code, 1 for the new, and otherwise 0."""

    text: str = ""  # the nearest line
    own_age: int = 0  # by a label: a heading or a few words
    age: int = 0  # by a label, a heading further up, or the first word of a sentence
    hint: int = 0  # by any word of the nearest sentence
    version: Version | None = None
    context: tuple[str, ...] = ()  # what its labels say besides
    platform: frozenset[str] = frozenset()
    job_version: Version | None = None  # of a table, as the tool printed it


def of_job(name: str) -> Caption:
    age = _age(name)
    version = None if "mono" in name.lower() else _version(name, is_name=True)
    return Caption(name, age, age, age, version, (_context(name),))


def of_table(headings: Sequence[str], lines: Sequence[str], jobs: Sequence[str]) -> Caption:
    """From the headings over it, the lines since the last table, and the names of its one job."""
    labels = [line for line in lines if line in headings or len(line.split()) <= _LABEL_WORDS]
    text = _SENTENCE_END.split(lines[-1])[-1] if lines else ""
    short = [line for line in labels if len(line.split()) <= _LABEL_WORDS]
    own_age = _last_age([*jobs, *short])
    opening = _last_age([word for line in (*labels, text) for word in line.lower().split()[:1]])
    age = own_age or opening or _last_age([h for h in headings if len(h.split()) <= _LABEL_WORDS])
    hint = age or _age(text) or bool(_NOW.search(text)) - bool(_ONCE.search(text))
    versions = (
        _version(line, is_name=line in short) for line in (text, *labels[::-1], *headings[::-1])
    )
    about = list(dict.fromkeys((*headings, *labels)))
    platforms = (_PLATFORM.findall(line.lower()) for line in (text, *about[::-1]))
    return Caption(
        text or next(iter(jobs), ""),
        own_age,
        age,
        hint,
        next(filter(None, versions), None),
        tuple(filter(None, map(_context, about))),
        frozenset(next(filter(None, platforms), ())),
        next(filter(None, (of_job(job).version for job in jobs)), None),
    )


def is_label(line: str) -> bool:
    """Whether it only introduces a table, as "After", ".NET 9" and "With my change:" do."""
    names_side = bool(_age(line) or _version(line, is_name=True))
    is_bare = not _PLATFORM.sub("", _context(line)).strip()
    opens = line.lower().startswith(("before", "after")) and len(line.split()) < _LABEL_WORDS
    return line.endswith(":") or opens or is_bare and (names_side or bool(_PLATFORM.search(line)))


def ranks_of(captions: Sequence[Caption]) -> list[int] | None:
    """Lower for older code, by the surest sign that tells some of them apart."""
    own, ages, hints = zip(*((c.own_age, c.age, c.hint) for c in captions), strict=True)
    signs = (
        ages if all(ages) else (),
        _places([caption.job_version for caption in captions]),
        _places([caption.version for caption in captions]),
        own,
        hints if all(hints) else (),
    )
    return next((list(ranks) for ranks in signs if len(set(ranks)) > 1), None)


def version_ranks(captions: Sequence[Caption]) -> list[int] | None:
    """Lower for an older version, unless words such as before and after tell them all apart."""
    ages = {caption.age for caption in captions}
    signs = (_places([c.job_version for c in captions]), _places([c.version for c in captions]))
    return None if ages == {-1, 1} else next((r for r in signs if len(set(r)) > 1), None)


def names_a_release(caption: Caption) -> bool:
    """Unlike the 0.5 of a job's "Load 0.5", which may be any figure."""
    versions = _VERSION.finditer(caption.text)
    is_aot = "aot" in caption.text.lower()
    return any(is_aot or m["mark"] or m["early"] or m["numbers"].count(".") > 1 for m in versions)


def _places(versions: Sequence[Version | None]) -> list[int]:
    known = [version for version in versions if version]
    places = {version: place for place, version in enumerate(sorted(set(known)))}
    return [places[version] for version in known] if len(known) == len(versions) else []


def _age(text: str) -> int:
    return bool(_NEWER.search(text)) - bool(_OLDER.search(text))


def _last_age(texts: Sequence[str]) -> int:
    return next(filter(None, map(_age, reversed(texts))), 0)


def _version(text: str, is_name: bool) -> Version | None:
    """A bare 1.4 in a sentence may be any figure, and one that names two versions gives none."""
    found = [m for m in _VERSION.finditer(text) if m["mark"] or is_name and "." in m["numbers"]]
    if not found or len(found) > 1 and not is_name:
        return None
    digits, early = found[0]["numbers"], found[0]["early"] or ""
    is_net = bool(found[0]["net"])
    parts = [*digits] if is_net and _WITHOUT_DOTS.fullmatch(digits) else digits.split(".")
    is_framework = is_net and parts[0] == "4"  # which is older than .NET Core 1.0
    numbers = (not is_framework, *map(int, parts), 0, 0, 0)[:5]
    return numbers, not early, re.sub(r"\W*(\d+)", lambda n: n[1].zfill(9), early.lower())


def _context(text: str) -> str:
    text = _VERSION.sub(lambda m: "" if m["mark"] or "." in m[0] else m[0], text)
    return " ".join(re.findall(r"[^\W_]+", _NEWER.sub("", _OLDER.sub("", text))))
