"""The hidden line by which a hand-over comment tells other triagers' consoles its culprits.

    <!-- perftriage-culprits SHA:LEVEL:PULL:TESTS ... CHECK -->

In a correction, LEVEL is "withdrawn".

CHECK ties the line to the comment's words, its author and its report, so a copy counts for nothing.
It is no signature, as anyone can compute it. Trust comes from the author being a member.
"""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.actions.culprits import BlamedCommit
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.hand_over import Accusation, MarkedCulprit
from perftriage.core.model.issue import Comment
from perftriage.core.model.plan import Write

_WITHDRAWN = "withdrawn"
_CULPRIT = r"([0-9a-f]{7,64}):(measured|confirmed|withdrawn):([0-9]{0,12}):([0-9a-f]{1,2048})"
# Directly above the outbox's marker, which ends the comment.
_LINE = re.compile(
    rf"^<!-- perftriage-culprits (?P<culprits>(?:{_CULPRIT} )+)(?P<check>[0-9a-f]{{16}}) -->\s+"
    r"(?=<!-- perftriage:[0-9a-f]+ -->\s*\Z)",
    re.MULTILINE,
)


def with_culprits(
    comment: Write, culprits: Iterable[BlamedCommit], tests: Sequence[FiledTest]
) -> Write:
    """The hand-over comment of the report with these tests, ready to carry its culprits."""
    marked_culprits = []
    for commit, evidence, blamed in culprits:
        bits = _bits({test.filed.id for test in blamed}, tests)
        marked_culprits.append(MarkedCulprit(commit.sha, evidence.level, commit.pull, bits))
    return replace(comment, marked_culprits=tuple(marked_culprits), report=_fingerprint(tests))


def with_withdrawals(
    comment: Write, wrong: Iterable[Accusation], tests: Sequence[FiledTest]
) -> Write:
    """A correction, ready to take these culprits back for every test."""
    bits = _bits(_ids(tests), tests)
    marked = (
        MarkedCulprit(t.commit.sha, Level.CONFIRMED, t.commit.pull, bits, True) for t in wrong
    )
    return replace(comment, marked_culprits=tuple(marked), report=_fingerprint(tests))


def _bits(chosen: Container[str], tests: Sequence[FiledTest]) -> int:
    return sum(1 << place for place, name in enumerate(_ids(tests)) if name in chosen)


def culprit_line(write: Write, login: str) -> str:
    """The line with its ending, or "". A commit that was edited out of the text is left out."""
    named = (one for one in write.marked_culprits if one.sha[:7] in write.text)
    culprits = "".join(
        f"{one.sha}:{_WITHDRAWN if one.is_withdrawn else one.level}:{one.pull or ''}:{one.tests:x} "
        for one in named
    )
    check = _check(culprits, write.text, login, write.report)
    return culprits and f"<!-- perftriage-culprits {culprits}{check} -->\n"


def without_culprit_line(body: str) -> str:
    return _LINE.sub("", body)


def is_whole_hand_over(comment: Comment, tests: Sequence[FiledTest]) -> bool:
    """Whether its line was made for these very words, this author and this report."""
    if not (found := _LINE.search(comment.body)):
        return False
    text = comment.body[: found.start()]
    return found["check"] == _check(found["culprits"], text, comment.author, _fingerprint(tests))


def marked_evidence(comment: Comment, tests: Sequence[FiledTest]) -> Iterator[Evidence]:
    """The culprits that a member named or withdrew in this very comment, on this report."""
    found = _LINE.search(comment.body)
    if not (found and comment.by_member and is_whole_hand_over(comment, tests)):
        return
    for sha, level, pull, bits in re.findall(_CULPRIT, found["culprits"]):
        is_withdrawn = level == _WITHDRAWN
        deed = "took this culprit back" if is_withdrawn else "handed it over with this culprit"
        for place, name in enumerate(_ids(tests)):
            if int(bits, 16) >> place & 1:
                yield Evidence(
                    Level.CONFIRMED if is_withdrawn else Level(level),
                    Finding.CLEARED if is_withdrawn else Finding.CULPRIT,
                    name,
                    Blame(sha, pull=int(pull) if pull else None),
                    note=f"{comment.author} {deed}.",
                    by=comment.author,
                    at=comment.created_at or 0.0,
                )


def distrust_note(comment: Comment, tests: Sequence[FiledTest]) -> str:
    """Says that a line fits but does not count, or "". Private members can look like outsiders."""
    if comment.by_member or not is_whole_hand_over(comment, tests):
        return ""
    return (
        f"The culprit in {comment.author}'s hand-over comment is ignored: GitHub does not show "
        "them as a member. If their membership is private, sign in as a member."
    )


def _fingerprint(tests: Iterable[FiledTest]) -> str:
    """Names a report by what it claims, as a transfer changes its number."""
    return _hash(sorted(f"{test.id} {test.range} {test.config}" for test in tests))


def _ids(tests: Iterable[FiledTest]) -> list[str]:
    return sorted(test.id for test in tests)


def _check(culprits: str, text: str, login: str, report: str) -> str:
    """By words, as GitHub may trim a body and change its line ends."""
    return _hash([culprits, login.lower(), report, *text.split()])


def _hash(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]
