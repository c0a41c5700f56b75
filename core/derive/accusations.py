"""The culprits that were named in public, and those of them that a person has taken back."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.actions.culprits import handles
from perftriage.core.actions.outbox.blame_preview import MENTION
from perftriage.core.actions.outbox.culprit_marker import marked_evidence
from perftriage.core.actions.plans import among
from perftriage.core.analysis.events.digests import Digest
from perftriage.core.model.assessment import Assessment, Judged
from perftriage.core.model.deed import Deed
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import is_among, same_commit
from perftriage.core.model.hand_over import Accusation
from perftriage.core.model.issue import Issue


def accusations_in(
    issue: Issue, so_far: Assessment, evidence: Sequence[Evidence], deeds: Sequence[Deed]
) -> tuple[Accusation, ...]:
    """What its thread and the team's deeds show. `evidence` has that of its comments too."""
    if so_far.dealings.moved_to or not (issue.is_open or issue.state_reason):
        return ()  # it goes on under another number
    found = {sha[:7]: Accusation(Blame(sha)) for sha in so_far.dealings.told}
    filed = [test.filed for test in so_far.tests]
    said_at: dict[str, float] = {}
    for comment in issue.comments:
        records = [(r.commit, r) for r in marked_evidence(comment, filed) if r.commit]
        commits = {commit.sha[:7]: (commit, record) for commit, record in records}
        for start, (commit, record) in commits.items():
            said_at[start] = record.at
            if record.finding is Finding.CLEARED:
                found[start] = replace(found.get(start, Accusation(commit)), is_withdrawn=True)
                continue
            # With several culprits, the comment does not say whose each is.
            pinged = MENTION.findall(comment.body) if len(commits) == 1 else ()
            tests = tuple(r.test for other, r in records if other == commit)
            found[start] = Accusation(commit, tests, record.at, among(pinged, issue.assignees))
    undone = {one.undoes for one in deeds if one.is_done}
    for one in (deed for deed in deeds if deed.is_done and deed.token not in undone):
        # Its hidden line is missing if a triager has reworded the correction, or dropped it.
        for sha in (*one.withdraws, *one.culprits * one.grounds.hands_over):
            if (known := found.get(sha[:7])) and said_at.get(sha[:7], 0) <= one.at:
                found[sha[:7]] = replace(known, is_withdrawn=bool(one.withdraws))
    return tuple(_with_words(one, evidence, issue.assignees) for one in found.values())


def _with_words(
    told: Accusation, evidence: Sequence[Evidence], assignees: Sequence[str]
) -> Accusation:
    """Adds what is known of the commit, and a person's last word if that is against it."""
    known, against, is_found_again = [told.commit], None, False
    for record in evidence:
        is_same = bool(record.commit and same_commit(record.commit.sha, told.commit.sha))
        known += [record.commit] if record.commit and is_same else []
        if record.level is not Level.CONFIRMED:
            is_found_again |= bool(against) and is_same and record.finding is Finding.CULPRIT
            continue
        if is_same:
            against = (against or record) if record.finding is Finding.CLEARED else None
        elif record.finding in (Finding.CULPRIT, Finding.OUTSIDE_CAUSE):
            replaces = told.tests and record.at > told.at and record.test in ("", *told.tests)
            against = against or (record if replaces else None)
    commit = max(known, key=lambda one: (bool(one.authors), bool(one.pull), bool(one.area_label)))
    people = (*told.assigned, *among(handles(commit.authors), assignees))
    commit = replace(commit, pull=told.commit.pull or commit.pull)
    told = replace(told, commit=commit, assigned=tuple(dict.fromkeys(people)))
    return replace(told, against=against, is_found_again=is_found_again and bool(against))


def taken_back(
    digests: Sequence[Digest], load: Callable[[str], Judged | None]
) -> Iterator[tuple[Judged, tuple[Evidence, ...]]]:
    """Rules a culprit that was taken back out for the other issues too.

    A cause is handed over once, for all its issues. Otherwise the next of them would lead it, and
    ping its author again.
    """
    withdrawn, families = list[Evidence](), set[str]()
    for one in digests:
        for commit, against in _fallen(one, load):
            note = f"It was ruled out in {one.key}, which had handed it over."
            word = Evidence(Level.CONFIRMED, Finding.CLEARED, "", commit, note=note)
            withdrawn.append(replace(word, by=against.by, at=against.at, source=one.key))
            families |= {test.family or test.id for test in one.tests}
    for one in digests if withdrawn else ():
        is_related = any((test.family or test.id) in families for test in one.tests)
        if (one.culprits or is_related) and (judged := load(one.key)):
            issue = judged.assessment
            rests_on = [*one.culprits, *issue.dealings.duplicate_on]
            own = [told.commit.sha for told in issue.accusations if not told.against]
            records = tuple(
                word
                for word in withdrawn
                if word.commit and word.source != one.key
                if is_among(word.commit.sha, rests_on) and not is_among(word.commit.sha, own)
            )
            if records:
                yield judged, records


def has_taken_back(lead: Digest, sha: str, load: Callable[[str], Judged | None]) -> bool:
    return is_among(sha, (commit.sha for commit, _ in _fallen(lead, load)))


def _fallen(one: Digest, load: Callable[[str], Judged | None]) -> Iterator[tuple[Blame, Evidence]]:
    """The culprits that it has named and blames no longer, each with the word against it."""
    judged = load(one.key) if one.evidence else None
    for told in judged.assessment.accusations if judged else ():
        if told.against and not is_among(told.commit.sha, one.culprits):
            yield told.commit, told.against
