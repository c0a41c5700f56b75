"""A host's cache of builds, by commit and recipe. Change it only during a turn.

Beside each build's folder lies NAME.size: empty while it is being built, then its kilobytes.
That file's date is the build's last use.
"""

import hashlib
import re
from collections.abc import Collection
from shlex import quote

from perftriage.core.lab.hosts.shell import HostShell
from perftriage.core.lab.protocols import Platform, Recipe

_LISTING = """
for note in $(ls -t); do
    case $note in *.size) ;; *) continue ;; esac
    name=${note%.size} state=ready
    [ -d "$name" ] && read -r size _ <"$note" || { state=partial; size=$(du -sk "$name"); }
    echo "$name" $state ${size:-0}
done 2>/dev/null
"""
# Only a write tells for sure, since quotas, inodes and reserved blocks all escape df.
_PROBE = """
dd if=/dev/urandom of=probe bs=65536 count=4 2>/dev/null || echo full
rm -f probe
"""
_ROOM_FOR_A_BUILD = 2  # times the largest so far, as a build needs more than it leaves


class Builds:
    def __init__(self, shell: HostShell, root: str, platform: Platform, limit_gb: float) -> None:
        self._shell = shell
        self._folder = f"{root}/builds"
        self._platform = platform
        self._limit_kilobytes = limit_gb * 1024 * 1024

    def folder(self, recipe: Recipe, commit: str) -> str:
        return f"{self._folder}/{self._name(recipe, commit)}"

    def ready(self, recipe: Recipe) -> set[str]:
        prefix = self._name(recipe, "")
        names = [name for name, is_ready, _ in self._entries() if is_ready]
        return {name.removeprefix(prefix) for name in names if name.startswith(prefix)}

    def use(self, recipe: Recipe, commits: Collection[str]) -> list[str]:
        """Count these as used now. Returns the ones that have yet to be built."""
        script = "".join(
            f"if [ -s {name}.size ] && [ -d {name} ]; then touch {name}.size; else echo {c}; fi\n"
            for c in commits
            for name in [self._name(recipe, c)]
        )
        return self._ask(script).split()

    def begin(self, recipe: Recipe, commit: str) -> None:
        name = self._name(recipe, commit)
        self._ask(f"{_removal(name)} && : >{name}.size && mkdir {name}")

    def abandon(self, recipe: Recipe, commit: str) -> None:
        self._ask(_removal(self._name(recipe, commit)))

    def keep(self, recipe: Recipe, commit: str) -> None:
        name = self._name(recipe, commit)
        self._ask(f"size=$(du -sk {name} 2>/dev/null); echo ${{size:-0}} >{name}.size")

    def trim(self, recipe: Recipe, in_use: Collection[str]) -> None:
        """Drop the builds that were used longest ago, until the rest fit the limit."""
        entries = self._entries()
        total = sum(size for _, _, size in entries)
        for name, size in self._droppable(entries, recipe, in_use):
            if total > self._limit_kilobytes:
                self._ask(_removal(name))
                total -= size

    def is_full(self) -> bool:
        return "full" in self._ask(_PROBE)

    def make_room(self, recipe: Recipe, in_use: Collection[str]) -> None:
        """Drop the builds that were used longest ago, until the disk should hold one more."""
        entries, prefix = self._entries(), self._name(recipe, "")
        if not (old := self._droppable(entries, recipe, in_use)):
            return
        largest = max((size for name, _, size in entries if name.startswith(prefix)), default=0)
        free = re.search(r"(\d+) +\d+% ", self._ask("df -Pk . 2>/dev/null || :"))
        lacking = _ROOM_FOR_A_BUILD * largest - int(free[1]) if free else 0
        for name, size in old:
            if lacking > 0:
                self._ask(_removal(name))
                lacking -= size

    def drop_older_half(self, recipe: Recipe, in_use: Collection[str]) -> int:
        """For when nobody knows how much is lacking. Returns how many builds went."""
        old = self._droppable(self._entries(), recipe, in_use)
        half = old[: (len(old) + 1) // 2]
        for name, _ in half:
            self._ask(_removal(name))
        return len(half)

    def _droppable(
        self, entries: list[tuple[str, bool, int]], recipe: Recipe, in_use: Collection[str]
    ) -> list[tuple[str, int]]:
        """(name, kilobytes), the one that was used longest ago first."""
        spared = {self._name(recipe, commit) for commit in in_use}
        return [(name, size) for name, _, size in reversed(entries) if name not in spared]

    def _entries(self) -> list[tuple[str, bool, int]]:
        """(name, is ready, kilobytes), the last used first."""
        rows = (line.split() for line in self._ask(_LISTING).splitlines())
        return [(row[0], row[1] == "ready", int(row[2])) for row in rows if row[2].isdigit()]

    def _name(self, recipe: Recipe, commit: str) -> str:
        identity = f"{self._platform.os}\0{self._platform.arch}\0{recipe.key}"
        return f"{hashlib.sha256(identity.encode()).hexdigest()[:12]}-{commit}"

    def _ask(self, script: str) -> str:
        folder = quote(self._folder)
        entering = f"[ -d {folder} ] || mkdir -p {folder}; cd {folder} || exit\n"
        return self._shell.ask(entering + script).decode(errors="replace")


def _removal(name: str) -> str:
    """Some build tools leave folders that even their owner cannot write."""
    path = quote(f"./{name}")
    removal = f"rm -rf {path} 2>/dev/null || {{ chmod -R u+rwx {path}; rm -rf {path}; }}"
    return f"rm -f {path}.size && {{ {removal}; }}"
