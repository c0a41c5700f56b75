"""The few things that make a commit a likely culprit, each a number with its reason."""

import math
import re
from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.commits.environment import are_many_and_unrelated, environment_change
from perftriage.core.commits.paths import (
    ClassifiedFile,
    NamedCode,
    main_areas,
    named_code,
    names_platform,
    places_of,
    runs_on,
)
from perftriage.core.commits.words import Match, Query, family, in_namespace, match_all, terms
from perftriage.core.model.commit import Commit
from perftriage.core.model.filing import Config
from perftriage.core.model.suspects import Relevance
from perftriage.core.settings.code import Area, RankingSettings, Scope
from perftriage.core.text import counted

_SPEED = re.compile(
    r"\b(perf|performance|speed|speed-?ups?|fast|faster|slow|slower|optimi[sz](?:e[ds]?|ations?|ing)"
    r"|simd|vectori[sz]\w+|inlin\w+|overhead|efficien\w+|accelerate\w*)\b",
    re.IGNORECASE,
)
_CHORE = re.compile(
    r"^\W*(docs?|tst|tests?|ci|sty|style|rel|typ|chore)\b[^\s:]*[:\]]|\b(typos?|docstrings?)\b",
    re.IGNORECASE,
)
_CORE = re.compile(r"(^|/)_?(core|runtime)/")
_LARGE_CHANGE = 1000  # lines; beyond this, size says no more
_USUAL_CHANGE = 10  # lines, for a file whose size a partial clone does not tell
_MANY_FAMILIES = 8
_ENVIRONMENT = 8.0  # outweighs all that code can score


class Situation(Struct, frozen=True):
    """What is known of the regression."""

    test: str
    source: str = ""  # the benchmark's code
    config: Config = Config()
    moved: tuple[str, ...] = ()  # the tests that moved with it, in any issue of its event
    also_on: tuple[Config, ...] = ()  # the other configurations where its event shows


class Signals(Struct, frozen=True):
    words: float = 0.0  # its words match the benchmark's
    size: float = 0.0  # more changed code is more chances
    package: float = 0.0  # the share of that code in the benchmark's own package
    core: float = 0.0  # the size of its change to what the project calls its core
    speed: float = 0.0  # its author set out to change performance
    chore: float = 0.0  # its author calls it documentation or style
    everywhere: float = 0.0  # every benchmark runs on it
    particular: float = 0.0  # it is for just the configurations that moved; negative if others did


class CommitSignals(Struct, frozen=True):
    signals: Signals
    reasons: tuple[str, ...]
    relevance: Relevance
    areas: tuple[str, ...]
    matching: tuple[str, ...]


def read_commits(
    commits: Sequence[Commit], situation: Situation, rules: RankingSettings
) -> list[CommitSignals]:
    places = [places_of(commit, rules) for commit in commits]
    scopes = {scope for own in places for place in own for scope in place.scopes}
    foreign = {scope for scope in scopes if runs_on(scope, situation.config) is False}
    # Code that this configuration never runs can neither match nor count.
    running = [[place for place in own if foreign.isdisjoint(place.scopes)] for own in places]
    matches = match_all(Query.of(situation.test, situation.source), commits, running)
    families = len({family(test) for test in (situation.test, *situation.moved)})
    return [
        _read(commit, own, run, named_code(commit, rules), match, situation, families)
        for commit, own, run, match in zip(commits, places, running, matches, strict=True)
    ]


def _read(
    commit: Commit,
    places: Sequence[ClassifiedFile],
    running: Sequence[ClassifiedFile],
    named: NamedCode,
    match: Match,
    situation: Situation,
    families: int,
) -> CommitSignals:
    code = [place for place in running if not place.kind]
    areas = _area_names(places) or tuple(a.name for a in named.areas if "\\" not in a.name)
    words = math.log1p(match.strength)
    moved = (situation.test, *situation.moved)
    if (change := environment_change(commit)) and are_many_and_unrelated(moved):
        reason = f"sets {change}, and {families} unrelated groups of tests moved"
        found = Signals(words, everywhere=_ENVIRONMENT)
        return CommitSignals(found, (reason,), Relevance.SHARED, areas, match.paths)
    if commit.files is not None and not code:
        reason = _why_irrelevant(places, situation.config)
        return CommitSignals(Signals(words), (reason,), Relevance.IRRELEVANT, areas, match.paths)
    lines = sum(map(_lines, code))
    own_lines = sum((_lines(p) + 1) * _closeness(p, situation.test) for p in code)
    core_lines = sum(_lines(p) for p in code if not p.area and _CORE.search(p.change.path))
    folders = {folder for place in code for folder in place.change.path.lower().split("/")}
    speed = set(_SPEED.findall(commit.title.lower())) - folders  # "optimize" may be a package
    chore = _CHORE.search(commit.title)
    changed = main_areas(code) or (() if named.foreign_scope(situation.config) else named.areas)
    everywhere, why_everywhere = _everywhere(changed, situation.test, families)
    particular, why_particular = (
        _particular(code, situation) if code else _particular_by_title(named, situation.config)
    )
    signals = Signals(
        words,
        _size(lines if code else _USUAL_CHANGE),
        own_lines / max(1, lines + len(code)),
        _size(core_lines),
        bool(speed),
        chore is not None,
        everywhere,
        particular,
    )
    reasons = (
        *(why_everywhere, why_particular, *match.reasons),
        "its title is about speed" if speed else "",
        "its title calls it a chore" if chore else "",
        _why_size(code, lines, core_lines),
    )
    specific = any(runs_on(s, situation.config) for place in code for s in place.scopes)
    relevance = Relevance.RELEVANT if specific else Relevance.SHARED
    return CommitSignals(signals, tuple(filter(None, reasons)), relevance, areas, match.paths)


def _lines(place: ClassifiedFile) -> int:
    change = place.change
    is_known = change.lines or change.binary or change.status == "renamed"
    return change.lines if is_known else _USUAL_CHANGE


def _why_size(code: Sequence[ClassifiedFile], lines: int, core_lines: int) -> str:
    if not code:
        return "its files are not known, so this goes by its message"
    if not lines or any(_lines(place) != place.change.lines for place in code):
        return f"{counted(len(code), 'file')} of code"
    in_core = f", {core_lines:,} in the core" if core_lines else ""
    return f"{counted(lines, 'line')} of code{in_core}"


def _closeness(place: ClassifiedFile, test: str) -> int:
    """2 for the very library that the test is named after, and 1 for a folder named like it."""
    if place.area and test.startswith(f"{place.area.name}."):
        return 2
    return in_namespace(test, place.change.path)


def _size(lines: int) -> float:
    return min(1.0, math.log1p(lines) / math.log1p(_LARGE_CHANGE))


def _area_names(places: Sequence[ClassifiedFile]) -> tuple[str, ...]:
    """Names a commit's areas by the rules, or else the folders; without code, what it is."""
    folders = ["/".join(p.change.path.split("/")[:-1][:2]) for p in places if not p.kind]
    names = [area.name for area in main_areas(places)] or folders or [p.kind for p in places]
    return tuple(dict.fromkeys(filter(None, names)))


def _why_irrelevant(places: Sequence[ClassifiedFile], config: Config) -> str:
    scopes = [s.name for place in places for s in place.scopes if runs_on(s, config) is False]
    if scopes:
        return f"only for {', '.join(dict.fromkeys(scopes))}, which this configuration does not run"
    kinds = sorted({place.kind for place in places})
    return f"changes only {' and '.join(kinds)}" if kinds else "changes no files"


def _everywhere(changed: Sequence[Area], test: str, families: int) -> tuple[float, str]:
    """Grows with the number of unrelated tests that moved together."""
    areas = [area for area in changed if area.everywhere]
    if not areas:
        return 0.0, ""
    spread = min(1.0, math.log(families) / math.log(_MANY_FAMILIES))
    crowd = f", and {families} unrelated groups of tests moved" if families > 1 else ""
    for area in areas:
        if terms(area.words) & terms(test):
            return 2 + spread, f"changes the {area.name}, which such tests lean on{crowd}"
    return 1 + spread, f"changes the {areas[0].name}, which everything runs on{crowd}"


def _particular(code: Sequence[ClassifiedFile], situation: Situation) -> tuple[float, str]:
    def missed(place: ClassifiedFile) -> Config | None:
        others = situation.also_on
        return next((c for c in others for s in place.scopes if runs_on(s, c) is False), None)

    misses = [missed(place) for place in code]
    if misses and (other := misses[0]) and all(misses):
        return -1.0, f"cannot explain the same step on {other}"
    chosen = [
        scope
        for place, miss in zip(code, misses, strict=True)
        for scope in place.scopes
        if miss is None and scope.when and runs_on(scope, situation.config)
    ]
    if not chosen:
        return 0.0, ""
    scope = max(chosen, key=_telling)
    return _telling(scope), f"has {scope.name} code, and the step is seen only there"


def _particular_by_title(named: NamedCode, config: Config) -> tuple[float, str]:
    if foreign := named.foreign_scope(config):
        return -1.0, f"is about {foreign.name}, which this configuration does not run"
    if chosen := [scope for scope in named.scopes if scope.when and runs_on(scope, config)]:
        scope = max(chosen, key=_telling)
        return _telling(scope), f"is about {scope.name}, which this configuration runs"
    return 0.0, ""


def _telling(scope: Scope) -> float:
    """An unusual runtime says more than a platform, which every configuration has."""
    return 0.4 if names_platform(scope) else 1.0
