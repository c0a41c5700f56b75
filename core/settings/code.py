"""The [code] and [ranking] tables: where commits live, and what their paths mean."""

import re

from perftriage.core.settings.section import Repo, SettingsTable


class CodeSettings(SettingsTable, frozen=True):
    clone: str = ""
    benchmarks: Repo = ""
    benchmarks_clone: str = ""
    owners_file: str = ""
    area_prefix: str = "area-"  # of the labels that name an area
    bots: tuple[str, ...] = ()  # accounts that GitHub does not mark as bots


class Area(SettingsTable, frozen=True):
    """A part of the code. Its name and label may use the groups of `paths`, as in \\1."""

    name: str
    paths: str
    label: str = ""
    everywhere: bool = False  # every benchmark runs on it, whatever its name
    words: str = ""  # what the benchmarks that lean on it are called
    message: str = ""  # a pattern that the commit's message must hold too
    title: str = ""  # a pattern that shows the area in a title, when the files are not known


class Scope(SettingsTable, frozen=True):
    """Code that only some configurations run.

    `when` and `unless` search text such as "os:linux arch:arm64 runkind:micro".
    """

    name: str
    paths: str
    when: str = ""
    unless: str = ""
    title: str = ""  # a pattern that shows it in a title or label, when the files are not known


class RankingSettings(SettingsTable, frozen=True):
    """Patterns are regular expressions, searched for in a path whatever its case."""

    benchmarks: str = r"(^|/)(benchmarks?|benches|asv_bench)/"
    tests: str = (
        r"(^|/)(tests?|testing|testdata|__tests__|[^/]*\.tests)/"
        r"|(^|/)(test_[^/]*|conftest\.py)$|[._](test|spec)\.\w+$"
    )
    docs: str = (
        r"^(docs?|documentation|examples?|samples?)/|\.(md|rst|adoc|png|svg|jpg|pyi)$"
        r"|(^|/)(?!cmakelists)[^/]*\.txt$|(^|/)(license|readme|changelog|authors|thanks)$"
    )
    ci: str = r"(^|/)\.[^/]+(/|$)|\.ya?ml$|^(ci|tools)/|(^|/)(codeowners|dockerfile)$"
    areas: tuple[Area, ...] = ()  # the first that matches a path is its area
    scopes: tuple[Scope, ...] = ()

    def fault(self) -> str:
        """The first pattern that cannot be used, or "". Compiling them all takes a while."""
        tables: list[tuple[str, SettingsTable, str]] = [("", self, "benchmarks tests docs ci")]
        tables += ((f".areas[{n}]", a, "paths message title") for n, a in enumerate(self.areas))
        tables += (
            (f".scopes[{n}]", s, "paths when unless title") for n, s in enumerate(self.scopes)
        )
        for place, table, keys in tables:
            try:
                for key in keys.split():
                    problem = f"{key} is not a regular expression"
                    re.compile(getattr(table, key))
                if isinstance(table, Area):
                    problem = "name or label does not fit paths"
                    re.sub(table.paths, table.name + table.label, "")
            except (re.error, IndexError) as error:
                return f"ranking{place}: {problem} ({error})"
        return ""
