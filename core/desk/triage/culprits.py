"""A person's word on a commit: it is the culprit, or it is not."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.commits.clone import IncompleteCloneError
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.numbers import keys_of
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.commits import HASH, CommitSource
from perftriage.core.desk.sources.owners import blame_commit
from perftriage.core.desk.triage.suspects import fetch_range, find_test
from perftriage.core.errors import InputError, NotFoundError, PerftriageError
from perftriage.core.github.errors import RefusedError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.commit import Commit
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import same_commit
from perftriage.core.model.judgement import MAY_BE_WORSE
from perftriage.core.store import issues, rows
from perftriage.core.store.facts import add_evidence, evidence_of
from perftriage.core.text import counted, listed


class Attribution(Struct, frozen=True):
    assessment: Assessment  # with the new evidence
    commit: Blame
    warning: str = ""
    issues: tuple[str, ...] = ()  # the labels of those that it was recorded for, in an event
    sequel: str = ""  # what follows for a culprit that was handed over


def fetch_and_confirm(
    desk: Desk, assessment: Assessment, sha: str, test_id: str | None = None
) -> Attribution:
    """Record the culprit of one test, or of every unclosable test whose range may hold it."""
    test = find_test(assessment, test_id) if test_id else None
    repository = CommitSource.of_code(desk)
    commit, warning = _look_up(repository, assessment, test, sha)
    blame = blame_commit(desk, repository, commit)
    tests = [test] if test else _in_reach(repository, assessment, commit.sha)
    if tests and not test:
        warning = f"It is recorded for {counted(len(tests), 'test')}; the others' range lacks it."
    _record(desk, assessment.key, Finding.CULPRIT, blame, tests)
    latest = fresh_assessment(desk, assessment.key)
    return Attribution(latest, blame, warning, sequel=_replaced(latest))


def fetch_and_confirm_event(desk: Desk, assessment: Assessment, sha: str) -> Attribution:
    """Record the culprit of every open test of the event that it can be the culprit of."""
    repository = CommitSource.of_code(desk)
    commit, warning = _look_up(repository, assessment, None, sha)
    blame = blame_commit(desk, repository, commit)
    explained, left_out = [], 0
    for issue in _issues_of_event(desk, assessment):
        moved = [test for test in issue.tests if test.verdict in MAY_BE_WORSE]
        free = [test for test in moved if not _is_known_otherwise(test, commit.sha)]
        tests = _holding(repository, issue, free, commit.sha)
        left_out += len(moved) - len(tests)
        explained += [(issue, tests)] if tests else []
    if not explained:
        raise InputError(
            f"{commit.sha[:7]} is in the range of no unexplained test of this event. "
            "To record it anyway, confirm it for one test or issue."
        )
    for issue, tests in explained:
        source = "" if issue.key == assessment.key else assessment.key
        _record(desk, issue.key, Finding.CULPRIT, blame, tests, source)
    if left_out:
        why = "its range lacks the commit, or other evidence stands"
        warning = f"{warning} Left out {counted(left_out, 'test')}: {why}.".strip()
    latest = fresh_assessment(desk, assessment.key)
    labels = tuple(issue.label for issue, _ in explained)
    return Attribution(latest, blame, warning, labels, _replaced(latest))


def fetch_and_rule_out(
    desk: Desk, assessment: Assessment, sha: str, test_id: str | None = None
) -> Attribution:
    test = find_test(assessment, test_id) if test_id else None
    repository = CommitSource.of_code(desk)
    commit, warning = _look_up(repository, assessment, test, sha)
    blame = Blame(commit.sha, commit.title, commit.pull)
    if _has_accused(assessment, commit.sha):  # a correction must know whom to unassign
        blame, warning = blame_commit(desk, repository, commit), "" if commit.title else warning
    lead = _lead_that_told(desk, assessment, commit.sha)
    _record(desk, assessment.key, Finding.CLEARED, blame, [test] if test else [])
    latest = fresh_assessment(desk, assessment.key)
    if lead and latest.has_ruled_out(commit.sha) and _rests_only_on(desk, lead, latest, commit.sha):
        _record(desk, lead.key, Finding.CLEARED, blame, [])
        latest = fresh_assessment(desk, assessment.key)
    sequel = _sequel(latest, lead and assessment_of(desk, lead.key), commit.sha)
    return Attribution(latest, blame, warning, sequel=sequel)


def _has_accused(issue: Assessment, sha: str) -> bool:
    return any(same_commit(t.commit.sha, sha) and not t.is_withdrawn for t in issue.accusations)


def _lead_that_told(desk: Desk, issue: Assessment, sha: str) -> Assessment | None:
    """The other issue that has handed this culprit over."""
    refs = [cause.lead for cause in issue.event.causes] if issue.event else []
    leads = (assessment_of(desk, str(ref)) for ref in refs if ref)
    return next((lead for lead in leads if lead and _has_accused(lead, sha)), None)


def _rests_only_on(desk: Desk, lead: Assessment, issue: Assessment, sha: str) -> bool:
    """Whether all that the journal has against the commit was measured or said on `issue`."""
    siblings = [one.key for one in lead.event.siblings] if lead.event else []
    keys = {*keys_of(desk, lead.key), *siblings, issue.key}
    sources = {
        key
        for key in keys
        for record in evidence_of(desk.journal, key)
        if record.finding is Finding.CULPRIT and not record.source
        if record.commit and same_commit(record.commit.sha, sha)
    }
    return sources == {issue.key}


def _sequel(issue: Assessment, lead: Assessment | None, sha: str) -> str:
    """What has become of the commit's hand-over, in a sentence. Empty if it had none."""
    teller = issue if _has_accused(issue, sha) else lead
    if teller is None:
        return ""
    if any(same_commit(told.commit.sha, sha) for told in teller.wrongly_accused):
        return f"A correction is proposed for {teller.label}."
    where = "for every test" if teller is issue else "there"
    return f"It is still the culprit of {teller.label}. Rule it out {where} to take that back."


def _replaced(issue: Assessment) -> str:
    """A person who names a second cause must hear that it takes the first one's place."""
    wrong = [told.commit.sha[:7] for told in issue.wrongly_accused if not told.is_withdrawn]
    return f"It replaces {listed(wrong)}, so a correction is proposed." if wrong else ""


def _in_reach(repository: CommitSource, assessment: Assessment, sha: str) -> list[TestAssessment]:
    """The open tests whose range may hold the commit, if that tells them apart; else none."""
    tests = [test for test in assessment.tests if not test.verdict.closable]
    reached = _holding(repository, assessment, tests, sha)
    return reached if len(reached) < len(tests) else []


def _holding(
    repository: CommitSource, assessment: Assessment, tests: list[TestAssessment], sha: str
) -> list[TestAssessment]:
    """Those of the tests whose range holds the commit, or cannot be read."""
    lacks = {}
    for ranges, test in {(t.filed.range, t.range): t for t in tests}.items():
        commits, is_read = _listed(repository, assessment, test)
        lacks[ranges] = is_read and not any(same_commit(commit.sha, sha) for commit in commits)
    return [test for test in tests if not lacks[test.filed.range, test.range]]


def _issues_of_event(desk: Desk, assessment: Assessment) -> list[Assessment]:
    """The issue and its open siblings. The rows know those that its event has no room to list."""
    event, scope = assessment.event, issues.scope_of(desk.cache, assessment.key)
    if event is None or scope is None:
        return [assessment]
    queued, _ = rows.load_rows(desk.cache, scope, {}, 0)
    keys = [one.key for one in event.siblings]
    keys += [row.key for row in queued.values() if row.event == event.id]
    others = (assessment_of(desk, key) for key in dict.fromkeys(keys) if key != assessment.key)
    return [assessment, *(other for other in others if other and other.is_open)]


def _is_known_otherwise(test: TestAssessment, sha: str) -> bool:
    """Whether it did not reproduce, this commit was cleared of it, or another is its culprit."""
    return test.ruled_out is not None or any(
        record.finding
        is (Finding.CLEARED if same_commit(record.commit.sha, sha) else Finding.CULPRIT)
        for record in test.evidence
        if record.commit and record.level is not Level.GUESSED
    )


def _record(
    desk: Desk, key: str, said: Finding, blame: Blame, tests: list[TestAssessment], source: str = ""
) -> None:
    """Adds the evidence for each test, or with no tests for the whole issue."""
    whole = Evidence(Level.CONFIRMED, said, "", blame, by=desk.user, at=desk.clock.now())
    with desk.journal.transaction():
        for test_id in [test.filed.id for test in tests] or [""]:
            add_evidence(desk.journal, key, replace(whole, test=test_id, source=source))


def _look_up(
    repository: CommitSource, assessment: Assessment, test: TestAssessment | None, sha: str
) -> tuple[Commit, str]:
    """The commit, and a warning if it is outside the range or could not be checked."""
    sha = sha.strip().lower()
    if not HASH.fullmatch(sha):
        raise InputError(f"{sha!r} is not a commit's hash. Give at least 7 of its hex digits.")
    ranged, all_listed = _listed(repository, assessment, test)
    in_range = next((commit for commit in ranged if same_commit(commit.sha, sha)), None)
    clone_has_range = repository.clone is not None
    try:
        commit = repository.commit(in_range.sha if in_range else sha)
    except PerftriageError as error:
        if in_range:
            return in_range, ""
        refusal = error.__cause__ if isinstance(error, IncompleteCloneError) else error
        # "Not found" is believed only from a source that knew the range.
        if ranged and (clone_has_range or isinstance(refusal, NotFoundError | RefusedError)):
            raise InputError(f"There is no commit {sha}. Check the hash.") from error
        return Commit(sha, ""), f"{sha[:7]} could not be checked, nor its author found. {error}"
    if all_listed and not in_range:
        return commit, f"{sha[:7]} is outside the range of {assessment.label}."
    return commit, ""


def _listed(
    repository: CommitSource, assessment: Assessment, test: TestAssessment | None
) -> tuple[list[Commit], bool]:
    """The commits of the tests' ranges, and whether every range could be read."""
    tests = {(t.filed.range, t.range): t for t in ([test] if test else assessment.tests)}
    commits: list[Commit] = []
    unread = len(tests)
    for each in tests.values():
        with suppress(PerftriageError):
            commits += fetch_range(repository, assessment, each)[1]
            unread -= 1
    return commits, not unread
