"""Whom to tell about a commit: its pull request's people, then the owners of its area."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from msgspec import Struct
from pathspec import PathSpec, Pattern

from perftriage.core.model.commit import Commit

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
_BOT_MARK = "[bot]"
_DELETED_ACCOUNT = "ghost"
_HANDLE = re.compile(r"(?<![\w.])@([A-Za-z0-9][\w-]*(?:/[\w.-]*\w)?)")
_MOST_OWNERS = 5


class Account(Struct, frozen=True):
    login: str = ""
    type: str = ""

    @property
    def marked_login(self) -> str:
        """A bot's ends in [bot], which GitHub leaves off some, such as Copilot."""
        return self.login.removesuffix(_BOT_MARK) + _BOT_MARK if self.type == "Bot" else self.login


class _Label(Struct, frozen=True):
    name: str


class Pull(Struct, frozen=True):
    number: int
    user: Account | None = None
    assignees: tuple[Account, ...] | None = None
    labels: tuple[_Label, ...] = ()
    state: str = ""
    merged_at: str | None = ""  # None when GitHub says that it was not merged
    merge_commit_sha: str | None = None

    @property
    def merged(self) -> bool:
        return self.state != "open" and self.merged_at is not None


def authors_of(commit: Commit, pull: Pull | None, bots: Collection[str]) -> tuple[str, ...]:
    """The author; for a bot's pull request, the people assigned to it."""
    not_people = {name.lower() for name in (*bots, _DELETED_ACCOUNT, "")}

    def people(logins: Iterable[str]) -> tuple[str, ...]:
        return tuple(n for n in logins if not n.endswith(_BOT_MARK) and n.lower() not in not_people)

    if pull is None:
        return people([commit.login])
    author = people([pull.user.marked_login] if pull.user else [])
    return author or people(account.marked_login for account in pull.assignees or ())


def area_label_of(pull: Pull | None, prefix: str, by_path: str) -> str:
    """The pull request's own area label, or else the one that its paths suggest."""
    names = [label.name for label in pull.labels] if pull and prefix else []
    areas = [name for name in names if name.lower().startswith(prefix.lower())]
    return min(areas, key=lambda name: name.lower() != by_path.lower(), default=by_path)


def find_area(table: str, label: str) -> tuple[str, tuple[str, ...]] | None:
    """An area's label as the table spells it, and its owners: not its lead or consultants.

    An area without a row of its own belongs to the longest dotted prefix that has one.
    """
    rows = {}
    for line in table.splitlines():
        cells = [cell.strip(" \t`*") for cell in line.strip().removeprefix("|").split("|")]
        if len(cells) >= 3:
            rows[cells[0].lower()] = (cells[0], tuple(dict.fromkeys(_HANDLE.findall(cells[2]))))
    name = label.lower()
    while name and name not in rows:
        name = name.rpartition(".")[0]
    return rows[name] if name else None


def code_owners(codeowners: str, paths: Iterable[str]) -> tuple[str, ...]:
    """The owners of the most paths first. For each path, the last rule that matches wins."""
    lines = (line.partition("#")[0].split() for line in reversed(codeowners.splitlines()))
    rules = [(_pattern(words[0]), _HANDLE.findall(" ".join(words[1:]))) for words in lines if words]
    counts: Counter[str] = Counter()
    for path in paths:
        counts.update(next((owners for rule, owners in rules if rule.match_file(path)), []))
    return tuple(owner for owner, _ in counts.most_common(_MOST_OWNERS))


def _pattern(rule: str) -> PathSpec[Pattern]:
    try:
        return PathSpec.from_lines("gitignore", [rule])
    except ValueError:  # GitHub skips a line that it cannot read
        return PathSpec([])
