"""What a path means: product code or not, its area, and which configurations run it."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.model.commit import Commit, FileChange
from perftriage.core.model.filing import Config
from perftriage.core.settings.code import Area, RankingSettings, Scope
from perftriage.core.text import listed

_KEY = re.compile(r"\b(arch|os):")


@lru_cache(maxsize=256)
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


def _holds(pattern: str, text: str) -> bool:
    return bool(pattern) and _pattern(pattern).search(text) is not None


class ClassifiedFile(Struct, frozen=True):
    """A changed file, and what the rules say about it."""

    change: FileChange
    kind: str = ""  # "benchmarks", "tests", "docs" or "CI"; "" for the product itself
    area: Area | None = None  # with its name and label filled in
    scopes: tuple[Scope, ...] = ()


def places_of(commit: Commit, rules: RankingSettings) -> list[ClassifiedFile]:
    message = f"{commit.title}\n{commit.body}"
    areas = [area for area in rules.areas if not area.message or _holds(area.message, message)]
    kinds = (
        ("docs", rules.docs),
        ("benchmarks", rules.benchmarks),
        ("tests", rules.tests),
        ("CI", rules.ci),
    )
    places = []
    for change in commit.files or ():
        path = change.path
        if kind := next((kind for kind, pattern in kinds if _holds(pattern, path)), ""):
            places.append(ClassifiedFile(change, kind))
        else:
            scopes = tuple(scope for scope in rules.scopes if _holds(scope.paths, path))
            places.append(ClassifiedFile(change, "", _area(path, areas), scopes))
    return places


def changes_only(commit: Commit, rules: RankingSettings) -> str:
    """Such as "docs and tests", if none of the commit's files should bear on a benchmark. Or ""."""
    files = commit.files or ()
    moved_from = tuple(FileChange(file.old_path) for file in files if file.old_path)
    kinds = {place.kind for place in places_of(replace(commit, files=files + moved_from), rules)}
    return listed(sorted(kinds)) if kinds and kinds <= {"docs", "tests", "CI"} else ""


class NamedCode(Struct, frozen=True):
    """What a commit's title and labels say that it changes."""

    areas: tuple[Area, ...] = ()
    scopes: tuple[Scope, ...] = ()

    def foreign_scope(self, config: Config) -> Scope | None:
        """A scope that this configuration never runs, unless a like one that it runs is named."""
        for is_platform in (False, True):
            alike = [scope for scope in self.scopes if names_platform(scope) == is_platform]
            if alike and all(runs_on(scope, config) is False for scope in alike):
                return alike[0]
        return None


def named_code(commit: Commit, rules: RankingSettings) -> NamedCode:
    """Nothing once the commit's files are known, since they say it better."""
    if commit.files is not None:
        return NamedCode()
    labels = {label.lower() for label in commit.labels}
    text = " ".join((commit.title, *commit.labels))
    return NamedCode(
        tuple(a for a in rules.areas if a.label.lower() in labels or _holds(a.title, commit.title)),
        tuple(scope for scope in rules.scopes if _holds(scope.title, text)),
    )


def _area(path: str, areas: Iterable[Area]) -> Area | None:
    for area in areas:
        if found := _pattern(area.paths).search(path):
            if "\\" not in area.name + area.label:
                return area
            name, label = found.expand(area.name), found.expand(area.label)
            return Area(name, "", label, area.everywhere, area.words)
    return None


def main_areas(places: Iterable[ClassifiedFile]) -> list[Area]:
    """The most changed first."""
    lines: Counter[Area] = Counter()
    for place in places:
        if place.area:
            lines[place.area] += place.change.lines + 1
    return [area for area, _ in lines.most_common()]


def names_platform(scope: Scope) -> bool:
    """Whether it is an architecture or an operating system, not a choice of runtime."""
    return _KEY.search(scope.when) is not None


def runs_on(scope: Scope, config: Config) -> bool | None:
    """Whether it runs on this configuration; None if unknown. No options means the defaults."""
    known = {"os": config.os_family, "arch": config.arch}
    needed = [known[key] for key in _KEY.findall(scope.when)]
    if not all(needed) or config == Config():
        return None
    text = " ".join(f"{key}:{value}" for key, value in (*known.items(), *config.options))
    return (not scope.when or _holds(scope.when, text)) and not _holds(scope.unless, text)
