"""The [code] and [ranking] tables: where commits live, and what their paths mean."""

from perftriage.core.settings.section import Repo, Section


class CodeSettings(Section, frozen=True):
    clone: str = ""
    benchmarks: Repo = ""
    benchmarks_clone: str = ""
    owners_file: str = ""


class RankingSettings(Section, frozen=True):
    pass
