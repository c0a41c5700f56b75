"""Ranking the commits of an issue's range, or of any range in a clone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from perftriage.core.commits.benchmark import code_of, find_in_clone
from perftriage.core.commits.clone import Clone
from perftriage.core.commits.ranking import KnownRange, advise, positions, rank
from perftriage.core.commits.signals import Situation
from perftriage.core.commits.words import family
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.benchmarks import benchmark_source
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.commit import Commit, Ranking
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, is_among, merge_base_note
from perftriage.core.model.judgement import OUTSIDE_CAUSES, CaveatKind, Verdict
from perftriage.core.model.suspects import Shortlist
from perftriage.core.store.facts import SHORTLISTS
from perftriage.core.text import counted

_LASTING = (Verdict.REGRESSION, Verdict.IMPROVEMENT)
_HARNESS_COMMITS_SHOWN = 5


def find_test(assessment: Assessment, name: str | None) -> TestAssessment:
    """By its id, or by a part of it that no other test has. None gives the worst test."""
    if name is None:
        if assessment.worst_test is None:
            raise InputError(f"{assessment.label} has no tests that could be read.")
        return assessment.worst_test
    if exact := assessment.test(name):
        return exact
    found = [test for test in assessment.tests if name.lower() in test.filed.id.lower()]
    if len(found) != 1:
        raise InputError(
            f"{name!r} names {counted(len(found), 'test')} of {assessment.label}. "
            "`perftriage report` lists their full names."
        )
    return found[0]


def fetch_ranking(
    desk: Desk, assessment: Assessment, test_id: str | None = None, *, quick: bool = False
) -> Ranking:
    """The ranking for one test, by default the worst. Its shortlist joins the assessment.

    `quick` asks the API for the list of commits alone, and keeps nothing.
    """
    test = find_test(assessment, test_id)
    repository = CommitSource.of_code(desk)
    span, commits = fetch_range(repository, assessment, test)
    commits = repository.with_files(commits, ask=not quick)
    source = None
    with suppress(PerftriageError):  # a ranking can do without it
        source = benchmark_source(desk, test.filed, ask=not quick)
    siblings = _siblings(desk, assessment)
    situation = _situation(assessment, test, siblings, code_of(source) if source else "")
    inherited = assessment.event.lead_culprits if assessment.event else ()
    evidence = [*(item for item in inherited if item.test == test.filed.id), *test.evidence]
    windows = _windows(test, siblings)
    beyond = [] if quick else _blamed_beyond(repository, assessment, evidence, commits)
    candidates = rank([*commits, *beyond], situation, desk.settings.ranking, evidence, windows)
    ranking = Ranking(
        span,
        tuple(other.filed.id for other in assessment.tests if _kind(other) == _kind(test)),
        candidates,
        *advise(candidates),
        tuple(_outside_suspects(desk, test, ask=not quick)),
        tuple(repository.notes),
        repository.can_fetch,
    )
    if not quick:
        shortlist = ranking.shortlist()
        if test.range and (part := positions(commits, test.range)):
            shortlist = replace(shortlist, range=test.range, range_size=len(part))
        _keep_shortlist(desk, assessment.key, shortlist)
    return ranking


def _blamed_beyond(
    repository: CommitSource, issue: Assessment, evidence: Sequence[Evidence], listed: list[Commit]
) -> list[Commit]:
    """A culprit may lie in a merge, or outside the range. It must be there to be ruled out."""
    accused = {told.commit.sha[:7] for told in issue.accusations}
    seen, found = {commit.sha[:7] for commit in listed}, []
    for record in evidence:
        sha = record.commit.sha if record.commit and record.level is not Level.GUESSED else ""
        if (
            sha
            and sha[:7] not in seen
            and (record.finding is Finding.CULPRIT or sha[:7] in accused)
        ):
            seen.add(sha[:7])
            with suppress(PerftriageError):
                found.append(repository.commit(sha))
    return found


def _keep_shortlist(desk: Desk, key: str, shortlist: Shortlist) -> None:
    with desk.journal.transaction():
        kept = SHORTLISTS.get(desk.journal, key) or ()
        if shortlist not in kept:
            others = [other for other in kept if not set(other.tests) & set(shortlist.tests)]
            SHORTLISTS.put(desk.journal, key, (*others, shortlist))
    refresh(desk)


def rank_clone(desk: Desk, clone: Clone, span: CommitRange, test: str) -> Ranking:
    """For any repository, with no issue behind it and no network."""
    repository = CommitSource(desk, "", clone)
    span = _from_merge_base(repository, span)
    commits = clone.commits(span)
    if not commits:
        raise InputError(f"{span.baseline} and {span.compare} are one commit. Give two.")
    commits = repository.with_files(commits)
    source = find_in_clone(clone, test, commits[-1].sha)
    situation = Situation(test, code_of(source) if source else "")
    candidates = rank(commits, situation, desk.settings.ranking)
    notes = tuple(repository.notes)
    return Ranking(span, (test,), candidates, *advise(candidates), (), notes, repository.can_fetch)


def fetch_into_clone(desk: Desk, assessment: Assessment, test_id: str | None = None) -> None:
    """Fetch into the clone what it lacks for the test's range."""
    test = find_test(assessment, test_id)
    for span in dict.fromkeys((test.filed.range, test.range)):
        if span:
            CommitSource.of_code(desk).fetch(span)


def fetch_range(
    repository: CommitSource, assessment: Assessment, test: TestAssessment
) -> tuple[CommitRange, list[Commit]]:
    """The filed range, so that nothing is hidden, unless the step is known to reach beyond it."""
    filed, best = test.filed.range, test.range or test.filed.range
    if best is None:
        raise InputError(
            f"{assessment.label} names no commit range for {test.filed.name}. "
            "Give one with `perftriage suspects --clone DIR --good REV --bad REV`."
        )
    if filed and filed != best:
        with suppress(InputError):  # the filed range may be the one that is wrong
            commits = repository.commits(filed)
            ends = [filed.baseline, *(commit.sha for commit in commits)]
            if all(is_among(s, ends) for s in (best.baseline, best.compare)):
                return filed, commits
    best = _from_merge_base(repository, best)
    return best, repository.commits(best)


def _from_merge_base(repository: CommitSource, span: CommitRange) -> CommitRange:
    with suppress(InputError):  # whoever lists the range says what the clone lacks
        if repository.clone and (base := repository.clone.merge_base(span)):
            good, bad = map(repository.clone.resolve, (span.baseline, span.compare))
            repository.notes.append(merge_base_note(CommitRange(good, bad), base))
            return CommitRange(base, span.compare)
    return span


def _kind(test: TestAssessment) -> object:
    """One ranking speaks for the tests of one kind."""
    known = [(e.finding, e.commit, e.range) for e in test.evidence if e.level is not Level.GUESSED]
    return family(test.filed.name), test.range, test.verdict, known


def _siblings(desk: Desk, assessment: Assessment) -> list[Assessment]:
    """Only a step that lasts is proof that the cause shows on another configuration."""
    listed = assessment.event.siblings if assessment.event else ()
    found = (assessment_of(desk, sibling.key) for sibling in listed if sibling.verdict in _LASTING)
    return [sibling for sibling in found if sibling]


def _situation(
    assessment: Assessment, test: TestAssessment, siblings: Sequence[Assessment], source: str
) -> Situation:
    here = [t for t in assessment.tests if not t.verdict.closable]
    elsewhere = [t for sibling in siblings for t in sibling.tests if t.verdict in _LASTING]
    return Situation(
        test.filed.name,
        source,
        test.filed.config,
        tuple(moved.filed.name for moved in (*here, *elsewhere)),
        tuple(dict.fromkeys(moved.filed.config for moved in elsewhere)),
    )


def _windows(test: TestAssessment, siblings: Sequence[Assessment]) -> Iterator[KnownRange]:
    for item in reversed(test.evidence):
        if item.finding is Finding.NARROWED and item.range:
            yield KnownRange(item.range, "the range that a measurement left")
    if test.range:
        yield KnownRange(test.range, "the range where the step lies")
    for sibling in siblings:
        twin = sibling.test(test.filed.id) or sibling.worst_test
        if twin and twin.range and twin.verdict in _LASTING:
            yield KnownRange(twin.range, f"the range of its sibling {sibling.label}")


def _outside_suspects(desk: Desk, test: TestAssessment, ask: bool) -> Iterator[str]:
    for caveat in test.judgement.caveats:
        if caveat.kind in OUTSIDE_CAUSES:
            yield caveat.text
        if caveat.kind is CaveatKind.HARNESS_CHANGED and caveat.range and ask:
            yield from _harness_commits(desk, caveat.range, test.filed.name)


def _harness_commits(desk: Desk, span: CommitRange, test: str) -> Sequence[str]:
    """The benchmark repository's commits between the two points, those like the test first."""
    repository = CommitSource.of_benchmarks(desk)
    if not desk.settings.code.benchmarks and repository.clone is None:
        return []
    try:
        commits = repository.with_files(repository.commits(span), ask=False)
    except PerftriageError as error:
        return [f"Its commits could not be listed: {error}"]
    rules = replace(desk.settings.ranking, benchmarks="", tests="")  # here they are the product
    ranked = [candidate.commit for candidate in rank(commits, Situation(test), rules)]
    name = desk.settings.code.benchmarks or "benchmarks"
    lines = [f"{name} {c.sha[:7]}: {c.title}" for c in ranked[:_HARNESS_COMMITS_SHOWN]]
    more = len(ranked) - len(lines)
    return [*lines, f"{name}: {counted(more, 'more commit')} in {span}"] if more else lines
