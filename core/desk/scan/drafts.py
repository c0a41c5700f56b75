"""Drafts: a scan's findings as issues that nobody has filed yet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.actions.comments.drafts import draft_opening, draft_title
from perftriage.core.analysis.scan.group import ScanHit, as_filing, group_findings
from perftriage.core.desk import Desk
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.scan.find import Scan, inputs_of, scan, scope_of
from perftriage.core.desk.scan.ledger import Claim, Fate, Ledger, claim_of
from perftriage.core.errors import InputError
from perftriage.core.history.files.detect import looks_like_results
from perftriage.core.history.files.read import Progress, no_progress
from perftriage.core.intake.parse import read_filing
from perftriage.core.intake.render import write_draft
from perftriage.core.markdown import LONGEST_BODY
from perftriage.core.model.issue import Issue, IssueSource
from perftriage.core.model.scan import LastScan, ScanOptions
from perftriage.core.model.series import Series
from perftriage.core.privacy import public_test
from perftriage.core.store import facts, histories, issues, notes
from perftriage.core.store.notes import DismissedDraft
from perftriage.core.text import counted, printable

_LONGEST_BODY = LONGEST_BODY - 5_536  # leaves room for the filer's edits
_BATCH = 20  # drafts to a transaction, so that other processes get their turn


class DraftGroup(Struct, frozen=True):
    """Findings, and the draft or issue that stands for them."""

    findings: tuple[ScanHit, ...]
    claim: Claim

    @property
    def is_draft(self) -> bool:
        return self.claim.fate in (Fate.OPEN, Fate.PENDING)


def is_results(path: Path) -> bool:
    """Whether `open` should scan this path, and not read it as a saved issue."""
    return looks_like_results(path)


def scan_and_draft(
    desk: Desk, paths: Sequence[Path], options: ScanOptions, progress: Progress = no_progress
) -> tuple[Scan, list[DraftGroup]]:
    """Scan, and bring the drafts of these paths in line with what was found."""
    scope, inputs = scope_of(paths), inputs_of(desk, paths)
    desk.use_clone(options.clone)
    found = scan(desk, paths, options, progress)
    groups = _keep_drafts(desk, scope, found.findings, progress)
    keys = frozenset(group.claim.key for group in groups if group.is_draft)
    messages = (tally(found, groups), *found.problems, *found.notices)
    notes.LAST_SCAN.put(
        desk.cache, scope, LastScan(options, inputs, keys, tuple(map(printable, messages)))
    )
    return found, groups


def open_results(
    desk: Desk, paths: Sequence[Path], options: ScanOptions, progress: Progress = no_progress
) -> tuple[str, list[str]]:
    """The scope that holds the paths' drafts, and what to tell the user. It scans if it must.

    With no options, those of the last scan of these paths hold.
    """
    scope = scope_of(paths)
    last = notes.LAST_SCAN.get(desk.cache, scope)
    if last and options == ScanOptions():
        options = last.options
    if not (last and last.options == options and _still_holds(desk, paths, last)):
        scan_and_draft(desk, paths, options, progress)
        last = notes.LAST_SCAN.get(desk.cache, scope)
    desk.use_clone(options.clone)  # it gives this console its suspects and jobs too
    return scope, list(last.messages if last else ())


def _still_holds(desk: Desk, paths: Sequence[Path], last: LastScan) -> bool:
    stored = set(issues.keys_in(desk.cache, scope_of(paths)))
    fates = {key: claim_of(desk, key).fate for key in last.drafts | stored}
    expected = {key for key, fate in fates.items() if fate in (Fate.OPEN, Fate.PENDING)}
    return stored == expected and last.inputs == inputs_of(desk, paths)


def _keep_drafts(
    desk: Desk, scope: str, findings: Sequence[ScanHit], progress: Progress
) -> list[DraftGroup]:
    with desk.journal.transaction():
        ledger = Ledger(desk, findings)
        groups = list(_groups(ledger, findings))
    drafts = [group for group in groups if group.is_draft]
    gone = (ledger.met | set(issues.keys_in(desk.cache, scope))) - {d.claim.key for d in drafts}
    for key in gone:
        inputs.forget(desk, key)
    for done in range(0, len(drafts), _BATCH):
        progress("Writing drafts", done, len(drafts))
        with desk.cache.transaction():
            for draft in drafts[done : done + _BATCH]:
                _store(desk, draft, scope)
            refresh(desk, regroup=False)
    refresh(desk)
    return groups


def tally(found: Scan, groups: Sequence[DraftGroup]) -> str:
    if not groups:
        return found.summary if found.has_failed else f"{found.summary} There is no lasting step."
    parts = [counted(sum(group.is_draft for group in groups), "draft")]
    for fate in (Fate.FILED, Fate.DISMISSED):
        if steps := sum(len(group.findings) for group in groups if group.claim.fate is fate):
            parts.append(f"{counted(steps, 'step')} already {fate}")
    total = sum(len(group.findings) for group in groups)
    return f"{found.summary} Found {counted(total, 'lasting step')}: {', '.join(parts)}."


def dismiss(desk: Desk, key: str) -> None:
    """Take the draft out of the queue, and keep its steps out of every later scan's drafts."""
    issue, scope = issues.get_issue(desk.cache, key), issues.scope_of(desk.cache, key)
    if facts.DISMISSED.get(desk.journal, key) is not None and issue is None:
        return
    if issue is None or scope is None or issue.source is not IssueSource.DRAFT:
        raise InputError(f"{key} is not a draft. `perftriage scan PATH` lists the drafts.")
    with desk.journal.transaction():
        facts.STAGED.drop(desk.journal, key)
        if claim_of(desk, key).fate is Fate.PENDING:
            raise InputError(f"{key} is approved for filing. Withdraw it with `undo` first.")
        facts.MARKS.drop(desk.journal, key)
        facts.DISMISSED.put(desk.journal, key, issue.title)
    stored = histories.histories_of(desk.cache, key).items()
    series = {test: history for test, history in stored if isinstance(history, Series)}
    notes.DISMISSED_DRAFTS.put(desk.cache, key, DismissedDraft(scope, issue, series))
    inputs.forget(desk, key)
    refresh(desk)


def restore(desk: Desk, key: str) -> None:
    """Undo a dismissal. If the cache has been deleted since, the next scan brings the draft."""
    if facts.DISMISSED.get(desk.journal, key) is None:
        raise InputError(f"{key} is not a dismissed draft. `perftriage scan PATH` lists them.")
    facts.DISMISSED.drop(desk.journal, key)
    if kept := notes.DISMISSED_DRAFTS.get(desk.cache, key):
        inputs.store_with_histories(desk, kept.issue, kept.scope, kept.series)
        refresh(desk)
        notes.DISMISSED_DRAFTS.drop(desk.cache, key)


def _groups(ledger: Ledger, findings: Sequence[ScanHit]) -> Iterator[DraftGroup]:
    """The open drafts first. Steps whose fate is decided stay with the draft that had them."""
    undecided: list[ScanHit] = []
    decided: defaultdict[Claim, list[ScanHit]] = defaultdict(list)
    for finding in findings:
        claim = ledger.claims.get(finding)
        (decided[claim] if claim and claim.fate is not Fate.OPEN else undecided).append(finding)
    for group in group_findings(undecided):
        for part in _fitting_parts(group):
            yield DraftGroup(tuple(part), Claim(ledger.record(part), Fate.OPEN))
    yield from (DraftGroup(tuple(group), claim) for claim, group in decided.items())


def _fitting_parts(group: list[ScanHit]) -> Iterator[list[ScanHit]]:
    if len(group) == 1 or len(_body(group).encode()) <= _LONGEST_BODY:
        yield group
    else:
        yield from _fitting_parts(group[: len(group) // 2])
        yield from _fitting_parts(group[len(group) // 2 :])


def _body(findings: Sequence[ScanHit]) -> str:
    remarks = [f"The test {public_test(f.test)} {f.remark}." for f in findings if f.remark]
    filing = as_filing(findings)
    return write_draft(filing, draft_opening(filing, remarks))


def _store(desk: Desk, draft: DraftGroup, scope: str) -> None:
    filing = as_filing(draft.findings)
    at = filing.filed_at or desk.clock.now()
    title, body = draft_title(filing), _body(draft.findings)
    issue = Issue(draft.claim.key, title, body, IssueSource.DRAFT, created_at=at, updated_at=at)
    # By the ids that the reader gives, which tell apart names that are printed alike.
    read = read_filing(issue)
    tests = zip(read.tests, draft.findings, strict=True)
    inputs.store_with_histories(
        desk, issue, scope, {test.id: finding.series for test, finding in tests}, read
    )
