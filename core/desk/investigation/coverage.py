"""What share of a queue the hosts cover, and which platforms they miss."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.lab.platforms import configured_hosts, may_cover
from perftriage.core.model.row import Row
from perftriage.core.queue.configurations import Configurations
from perftriage.core.text import counted


class QueueCoverage(Struct, frozen=True):
    issues: int
    missing: dict[str, int]  # the issues of each platform that no host covers, the most first

    @property
    def covered(self) -> int:
        return self.issues - sum(self.missing.values())

    def __str__(self) -> str:
        if not self.missing:
            return f"all of the queue's {counted(self.issues, 'issue')}"
        missing = (f"{name} {self._share(count)}" for name, count in self.missing.items())
        return (
            f"{self._share(self.covered)} of the queue, {self.covered:,} of "
            f"{counted(self.issues, 'issue')}. Missing: {', '.join(missing)}"
        )

    def _share(self, count: int) -> str:
        """Never rounded to none or to all."""
        percent = round(100 * count / self.issues)
        return "<1%" if count and not percent else f"{min(percent, 99 + (count == self.issues))}%"


def queue_coverage(
    desk: Desk,
    rows: Collection[Row],
    hosts: Sequence[str] = (),
    found: Mapping[str, str] | None = None,
) -> QueueCoverage:
    """`found` has what each host said it is. Without it, an SSH host is taken to fit."""
    settings, covered = desk.settings, dict[str, bool]()
    for config, row in {row.config: row for row in rows}.items():
        issue = assessment_of(desk, row.key)
        if issue and (test := issue.worst_test):
            covered[config] = any(
                may_cover(
                    settings,
                    host,
                    test.filed.config,
                    None if found is None else found.get(host, ""),
                )
                for host in hosts or configured_hosts(settings)
            )
    known = [row for row in rows if row.config in covered]
    in_part, configurations = {r.platform for r in known if covered[r.config]}, Configurations(rows)

    def name(row: Row) -> str:
        own = configurations.name(row) if row.platform in in_part else row.platform
        return own or "an unnamed platform"

    missing = Counter(name(row) for row in known if not covered[row.config])
    return QueueCoverage(len(known), dict(sorted(missing.items(), key=lambda m: (-m[1], m[0]))))
