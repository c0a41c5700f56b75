"""Which steps each draft stands for, and what became of it. All of this outlives the cache."""

import hashlib
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.analysis.scan.fingerprints import Steps, filed_landmark, landmark_of
from perftriage.core.analysis.scan.group import ScanHit
from perftriage.core.desk import Desk, audit
from perftriage.core.history.files.collector import without_addresses
from perftriage.core.history.files.formats.benchmark_dotnet import own_job_name
from perftriage.core.history.files.formats.go_test import read_otherwise
from perftriage.core.history.files.source import fits
from perftriage.core.model.filing import Config
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.scan import Fingerprint
from perftriage.core.privacy import public_config, public_test
from perftriage.core.store import derived, facts, issues, outbox

# They may name machines and folders. Colleagues get `DRAFT_STEPS`.
_LANDMARKS = facts.FactKind("draft", tuple[Fingerprint, ...], personal=True, bears=facts.never)


class Fate(StrEnum):
    """In order: where two drafts lay claim to a step, the first has it."""

    FILED = "filed"
    PENDING = "pending"  # staged or approved: its text is settled, so it takes no more tests
    DISMISSED = "dismissed"
    OPEN = "open"


class Claim(Struct, frozen=True):
    key: str  # a draft's; "" for an issue that was filed some other way
    fate: Fate
    issue: IssueRef | None = None


class Ledger:
    def __init__(self, desk: Desk, findings: Sequence[ScanHit]) -> None:
        self._desk = desk
        self._recorded = _LANDMARKS.of_all(desk.journal)
        self._shared = facts.DRAFT_STEPS.of_all(desk.journal)
        self._configs = {_public_name(finding): finding.config for finding in findings}
        self._given: set[str] = set()
        self.claims: dict[ScanHit, Claim] = {}
        self.met: set[str] = set()  # every draft that stands for one of these findings
        steps, ranks = Steps(findings), list(Fate)
        claimed = [*self._by_drafts(steps), *self._by_issues(steps)]
        for finding, claim in sorted(claimed, key=lambda pair: ranks.index(pair[1].fate)):
            self.claims.setdefault(finding, claim)

    def record(self, group: Sequence[ScanHit]) -> str:
        """The key of the group's draft: the one that its steps had before, if they had any."""
        earlier = (self.claims[finding].key for finding in group if finding in self.claims)
        key = next((key for key in earlier if key not in self._given), None) or self._new_key(group)
        self._given.add(key)
        _LANDMARKS.put(self._desk.journal, key, tuple(map(landmark_of, group)))
        self._share(key, group)
        return key

    def _share(self, key: str, group: Sequence[ScanHit]) -> None:
        names = map(_public_name, group)
        marks = (
            replace(landmark_of(finding), test=test, config=config)
            for finding, (test, config) in zip(group, names, strict=True)
        )
        facts.DRAFT_STEPS.put(self._desk.journal, key, tuple(marks))

    def _new_key(self, group: Sequence[ScanHit]) -> str:
        first = group[0]
        seeds = (ascii((first.test, str(first.config), first.place, n)) for n in count())
        keys = (f"draft:{hashlib.sha256(seed.encode()).hexdigest()[:8]}" for seed in seeds)
        taken = (self._recorded, self._shared, self._given)
        return next(key for key in keys if not any(key in some for some in taken))

    def _by_drafts(self, steps: Steps) -> Iterator[tuple[ScanHit, Claim]]:
        for key in self._recorded | self._shared:
            marks = [now for mark in self._recorded.get(key, ()) for now in _as_named_now(mark)]
            for mark in self._shared.get(key, ()):
                config = self._configs.get((mark.test, mark.config), mark.config)
                marks.append(replace(mark, config=config))
            if found := list(dict.fromkeys(steps.at(marks))):
                if key not in self._shared:
                    self._share(key, found)
                self.met.add(key)
                claim = claim_of(self._desk, key)
                yield from ((finding, claim) for finding in found)

    def _by_issues(self, steps: Steps) -> Iterator[tuple[ScanHit, Claim]]:
        cache = self._desk.cache
        for key in issues.keys_in(cache, self._desk.settings.github.issues):
            assessment = derived.get_assessment(cache, key)
            if assessment is None or assessment.ref is None:
                continue
            landmarks = (
                filed_landmark(test.filed, config)
                for test in assessment.tests
                for config in steps.configs_of(test.filed.id)
                if fits(config, test.filed.config)
            )
            claim = Claim("", Fate.FILED, assessment.ref)
            yield from ((finding, claim) for finding in steps.at(landmarks))


def _public_name(finding: ScanHit) -> tuple[str, Config]:
    return public_test(finding.test), public_config(finding.config, set(finding.series.machines))


def _as_named_now(mark: Fingerprint) -> Iterator[Fingerprint]:
    """Older journals have addresses in names, and the end of a description in a job's name."""
    options = (
        (name, own_job_name(value.rpartition("': ")[2]) if name == "Job" else value)
        for name, value in mark.config.options
    )
    config = replace(mark.config, options=tuple(o for o in options if o != ("Job", "")))
    yield replace(mark, test=without_addresses(mark.test), config=config)
    # Later results can show that the number at the end of a Go name was misread.
    name, dash, counter = mark.test.partition(" - ")
    if other := read_otherwise(name, config):
        yield replace(mark, test=other[0] + dash + counter, config=other[1])


def claim_of(desk: Desk, key: str) -> Claim:
    if ref := audit.filed_as(desk, key):
        return Claim(key, Fate.FILED, ref)
    if facts.STAGED.get(desk.journal, key) or outbox.unfinished_of_issue(desk.journal, key):
        return Claim(key, Fate.PENDING)
    dismissed = facts.DISMISSED.get(desk.journal, key) is not None
    return Claim(key, Fate.DISMISSED if dismissed else Fate.OPEN)
