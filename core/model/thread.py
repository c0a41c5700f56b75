"""What people have done on an issue, and which version of it a plan was made from.

These types are stored in the journal, inside plans.
"""

import hashlib
from enum import StrEnum

from msgspec import Struct

from perftriage.core.model.issue import Issue


class RemarkKind(StrEnum):
    COMMENTED = "commented"
    ASSIGNED = "assigned"
    REOPENED = "reopened"
    EDITED = "edited"  # after a close was staged or approved


class Remark(Struct, frozen=True, omit_defaults=True):
    """Something that a person said or did on an issue. It keeps every rule from closing it."""

    kind: RemarkKind
    who: str = ""  # GitHub's listing does not say who reopened or edited an issue
    text: str = ""  # a comment's opening, on one line

    def __str__(self) -> str:
        who = self.who or "Someone"
        return {
            RemarkKind.COMMENTED: f'{who} commented: "{self.text}"',
            RemarkKind.ASSIGNED: f"{who} is assigned to it.",
            RemarkKind.REOPENED: f"{who} reopened it.",
            RemarkKind.EDITED: "It was edited while its close was pending.",
        }[self.kind]

    @property
    def brief(self) -> str:
        """For a row, which may have room for the first words only."""
        if self.kind is RemarkKind.COMMENTED:
            return f"{self.who or 'someone'}: {self.text}"
        return f"{self.who} has it" if self.kind is RemarkKind.ASSIGNED else self.kind.value


class IssueVersion(Struct, frozen=True, omit_defaults=True):
    """Enough of an issue to tell later what has changed."""

    text: str  # a hash of the title and the body
    comments: tuple[tuple[int, str], ...] = ()  # each one's id, and a hash of its body
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    reopened: bool = False
    test_count: int = 0  # 0 when its report was not parsed

    @classmethod
    def of(cls, issue: Issue, test_count: int = 0) -> "IssueVersion":
        return cls(
            text=_hash(f"{issue.title}\n{issue.body}"),
            comments=tuple((comment.id, _hash(comment.body)) for comment in issue.comments),
            labels=issue.labels,
            assignees=issue.assignees,
            reopened=issue.is_open and issue.state_reason.lower() == "reopened",
            test_count=test_count,
        )

    def rewrites_a_comment_of(self, earlier: "IssueVersion") -> bool:
        now = dict(self.comments)
        return any(now.get(comment_id, text) != text for comment_id, text in earlier.comments)


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
