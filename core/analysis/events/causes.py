"""Which issue hands each culprit over, and what the culprit explains in the others.

It looks across events, so that a cause is handed over once however its issues were grouped. The
lead's comment and its siblings' plans both read this one answer.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from perftriage.core.analysis.events.digests import Digest, former_keys
from perftriage.core.model.event import Cause, Event, RelatedIssue, RelatedTest
from perftriage.core.model.evidence import Blame, Evidence, Level
from perftriage.core.model.filing import short_sha
from perftriage.core.model.issue import IssueRef, IssueSource
from perftriage.core.model.judgement import Verdict

_MOST_RELATED = 50
_Explained = dict[str, tuple[Blame, list[str]]]  # by the hash's start: the commit, and test ids


def with_causes(
    digests: Sequence[Digest],
    events: Mapping[str, Event],
    issues_repo: str,
    handed_over: Mapping[str, IssueRef],
) -> dict[str, Event]:
    """Adds the causes to each issue's event. `handed_over` has our earlier leads, by hash."""
    by_key = {one.key: one for one in digests if one.key in events}
    result = dict(events)
    for key, event in events.items():
        if event.lead_culprits:
            agreed = _agreed(event.lead_culprits, by_key[key], by_key[event.lead])
            result[key] = replace(event, lead_culprits=agreed)

    def lead_first(one: Digest) -> tuple[tuple[bool, ...], float, str]:
        claims = (
            one.is_transferred(issues_repo),
            one.will_hand_over,
            events[one.key].lead == one.key,
        )
        return tuple(not claim for claim in claims), one.filed_at, one.key

    blamed = (one for one in by_key.values() if one.culprits or result[one.key].lead_culprits)
    ordered = sorted(blamed, key=lead_first)
    explained = {one.key: _explained(one, result[one.key]) for one in ordered}
    members: dict[str, list[Digest]] = {}
    leads = {
        short_sha(sha): ref
        for sha, ref in handed_over.items()
        # A lead whose culprit has since been corrected stands for it no longer.
        if str(ref) not in by_key or short_sha(sha) in explained.get(str(ref), ())
    }
    former = former_keys(digests, issues_repo.lower())
    for one in (one for one in ordered if one.key not in former):
        for start in explained[one.key]:
            members.setdefault(start, []).append(one)
        if one.ref and (one.is_open or one.is_transferred(issues_repo)):
            # An issue that someone has transferred has its readers, so it leads even unmeasured.
            inherited = result[one.key].lead_culprits if one.is_transferred(issues_repo) else ()
            for start in _regressed_by(one, inherited):
                leads.setdefault(start, one.ref)

    for one in ordered:
        causes = []
        is_draft = IssueSource.of_key(one.key) is IssueSource.DRAFT
        for start, (commit, tests) in explained[one.key].items():
            lead = leads.get(start)
            if lead and str(lead).lower() != str(one.ref).lower():
                causes.append(Cause(commit, tuple(tests), lead))
                continue
            others = [o for o in members.get(start, ()) if o is not one][:_MOST_RELATED]
            if is_draft and (first := _lead_draft(members[start], start)) is not one:
                causes.append(Cause(commit, tuple(tests), lead_draft=first.key))
                continue
            named = (other for other in others if other.ref or is_draft)
            related = (related_issue(o, o.ref, explained[o.key][start][1]) for o in named)
            causes.append(Cause(commit, tuple(tests), None, tuple(related)))
        result[one.key] = replace(result[one.key], causes=tuple(causes))

    seen = {events[key].id: key for key in sorted(by_key) if by_key[key].seen_in_lab}
    for key, event in result.items():
        if seen.get(event.id, key) != key:
            result[key] = replace(event, seen_in_lab=seen[event.id])
    return result


def _lead_draft(drafts: Sequence[Digest], start: str) -> Digest:
    """The first in which the commit itself was named."""
    named = (one for one in drafts if start in _regressed_by(one, ()))
    return next(named, drafts[0])


def _agreed(inherited: Sequence[Evidence], sibling: Digest, lead: Digest) -> tuple[Evidence, ...]:
    """Without the tests that the lead leaves unexplained, or that the lab ruled out here."""
    doubted = {test.id for test in lead.tests if not (test.verdict.closable or test.culprits)}
    doubted |= {test.id for test in sibling.tests if test.ruled_out}
    doubted -= {test.id for test in sibling.tests if test.culprits}
    return tuple(record for record in inherited if record.test not in doubted)


def _explained(one: Digest, event: Event) -> _Explained:
    own = ((test.id, record) for test in one.tests for record in test.culprits)
    found: _Explained = {}
    for test_id, record in (*((r.test, r) for r in event.lead_culprits), *own):
        if record.commit:
            _, tests = found.setdefault(short_sha(record.commit.sha), (record.commit, []))
            if test_id not in tests:
                tests.append(test_id)
    return found


def _regressed_by(one: Digest, inherited: Sequence[Evidence]) -> Iterator[str]:
    for test in one.tests:
        if test.verdict is Verdict.REGRESSION:
            records = test.culprits or [record for record in inherited if record.test == test.id]
            yield from (short_sha(record.commit.sha) for record in records if record.commit)


def related_issue(one: Digest, ref: IssueRef | None, explained: Sequence[str]) -> RelatedIssue:
    tests = (RelatedTest(t.id, t.verdict, t.id in explained, t.ruled_out) for t in one.tests)
    return RelatedIssue(ref, one.platform, tuple(tests), one.configs)


def with_implausible_causes(
    digests: Sequence[Digest], events: Mapping[str, Event], handed_over: Iterable[str]
) -> dict[str, Event]:
    """Marks the causes that wait for a person, as their commits should not move a benchmark.

    A person has looked once the commit is confirmed on any issue, or has been handed over.
    """
    records = [r for one in digests if one.culprits for t in one.tests for r in t.culprits]
    named = [(r.commit, r.level) for r in records if r.commit]
    seen = {short_sha(sha) for sha in handed_over}
    seen |= {short_sha(commit.sha) for commit, level in named if level is Level.CONFIRMED}
    unseen = {short_sha(c.sha): c.changes_only for c, _ in named if c.changes_only}
    unseen = {sha: kinds for sha, kinds in unseen.items() if sha not in seen}

    def marked(cause: Cause) -> Cause:
        return replace(cause, implausible=unseen.get(short_sha(cause.commit.sha), ""))

    if not unseen:
        return dict(events)
    return {key: replace(one, causes=tuple(map(marked, one.causes))) for key, one in events.items()}
