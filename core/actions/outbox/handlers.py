"""Each kind of write: its wording, its inverse, how it is sent, and how to see that it landed.

The queue's rows use the wording, so this module imports no HTTP client.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from perftriage.core.actions import egorbot
from perftriage.core.actions.outbox.blame_preview import MENTION
from perftriage.core.actions.outbox.conflicts import address, posted_comments
from perftriage.core.actions.outbox.markers import (
    is_marked,
    marked_body,
    marker,
    same_text,
    visible_text,
)
from perftriage.core.actions.plans import among, outside
from perftriage.core.github.errors import RefusedError
from perftriage.core.model.approval import Approval, WriteProgress, WriteState
from perftriage.core.model.issue import Comment, Issue, IssueRef, is_signed_by
from perftriage.core.model.plan import CloseReason, Write, WriteKind

if TYPE_CHECKING:
    from perftriage.core.actions.outbox.filings import Filings
    from perftriage.core.github.client import GitHub
    from perftriage.core.github.writer import Writer


class GitHubAccess(NamedTuple):
    github: GitHub
    writer: Writer
    filings: Filings


class WriteHandler(ABC):
    """One kind of write. The class words and reverses writes; an instance sends one."""

    word: str  # in a row's summary
    wording: str  # in a preview; a template of {names} and {repo}
    permanence = ""  # why it cannot be undone; a template of {repo}
    opposite: WriteKind | None = None  # the kind that undoes it, given the same names
    repeatable = True  # whether sending it twice does what sending it once does

    def __init__(
        self, access: GitHubAccess, approval: Approval, write: Write, issue: Issue
    ) -> None:
        """`issue` is the write's target, just read."""
        self.github, self.writer, self.filings = access
        self.approval, self.write, self.issue = approval, write, issue
        self.ref = address(issue)

    @classmethod
    def summary(cls, write: Write) -> str:
        return cls.word

    @classmethod
    def action(cls, write: Write) -> str:
        return cls.wording.format(names=", ".join(write.names), repo=write.repo)

    @classmethod
    def inverse(cls, write: Write, done: WriteProgress) -> list[Write]:
        """The writes that undo what it really changed."""
        return [Write(cls.opposite, write.target, names=done.names)] if cls.opposite else []

    @classmethod
    def what_stays(cls, write: Write, done: WriteProgress) -> str:
        """What its inverse does not undo, as a sentence, or ""."""
        return cls.permanence.format(repo=write.repo)

    @abstractmethod
    def prepare(self) -> WriteProgress:
        """What to record before sending, or a skipped write when there is nothing to send."""

    @abstractmethod
    def send(self, intent: WriteProgress) -> WriteProgress:
        """Makes one write."""

    @abstractmethod
    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        """The ended write, if an earlier attempt shows on GitHub."""


def _intent(names: Iterable[str] = (), note: str = "") -> WriteProgress:
    return WriteProgress(WriteState.SENT, note, names=tuple(names))


def _needless(note: str) -> WriteProgress:
    return WriteProgress(WriteState.SKIPPED, note)


def _done(intent: WriteProgress) -> WriteProgress:
    return replace(intent, state=WriteState.DONE)


def _ignored(what: str) -> RefusedError:
    return RefusedError(
        f"GitHub answered, but did not {what}. Check your access to the repository."
    )


def _existing_labels(github: GitHub, repo: str, names: tuple[str, ...]) -> WriteProgress:
    """Adding an unknown label would create it."""
    existing = github.labels(repo) if names else []
    unknown = ", ".join(outside(names, existing))
    return _intent(among(names, existing), unknown and f"{repo} has no label {unknown}; left out.")


class _Comment(WriteHandler):
    word = wording = "comment"
    repeatable = False

    @classmethod
    def summary(cls, write: Write) -> str:
        if egorbot.is_request(write.text):
            return "EgorBot"
        return "link" if write.target else "ping" if MENTION.search(write.text) else cls.word

    @classmethod
    def inverse(cls, write: Write, done: WriteProgress) -> list[Write]:
        delete = Write(
            WriteKind.DELETE_COMMENT, write.target, write.text, comment_id=done.comment_id
        )
        return [delete] if done.comment_id else []

    @classmethod
    def what_stays(cls, write: Write, done: WriteProgress) -> str:
        if done.comment_id is None:
            return "A comment that was confirmed by hand stays; delete it on GitHub."
        return "Notifications that were sent cannot be recalled."

    def prepare(self) -> WriteProgress:
        return _needless("This comment is there already.") if self._find() else _intent()

    def send(self, intent: WriteProgress) -> WriteProgress:
        body = marked_body(self.approval.plan, self.write, self.approval.login)
        return replace(_done(intent), comment_id=self.writer.comment(self.ref, body))

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        if (comment := self._find()) is None:
            return None
        if comment.author and not is_signed_by(comment, self.approval.login):
            return _needless(f"{comment.author} made the same comment.")
        return replace(_done(intent), comment_id=comment.id)

    def _find(self) -> Comment | None:
        return next(iter(posted_comments(self.approval, self.write, self.issue)), None)


class _DeleteComment(WriteHandler):
    word, wording = "delete", "delete our comment"
    permanence = "A deleted comment cannot be restored."

    def prepare(self) -> WriteProgress:
        if comment_id := self._find():
            return replace(_intent(), comment_id=comment_id)
        return _needless("The comment is gone already.")

    def send(self, intent: WriteProgress) -> WriteProgress:
        self.writer.delete_comment(self.ref.repo, intent.comment_id or 0)
        return _done(intent)

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        return None if self._find() else _done(intent)

    def _find(self) -> int | None:
        """Finds the comment by its id, or by its text, since a transfer may change the id."""
        by_id = (c.id for c in self.issue.comments if c.id == self.write.comment_id)
        by_text = (
            c.id
            for c in self.issue.comments
            if is_signed_by(c, self.approval.login)
            and is_marked(c.body)
            and same_text(visible_text(c.body), self.write.text)
        )
        return next(by_id, None) or next(by_text, None)


class _AddLabels(WriteHandler):
    word = "label"

    @classmethod
    def action(cls, write: Write) -> str:
        return f"add the label{'s' * (len(write.names) > 1)} {', '.join(write.names)}"

    @classmethod
    def inverse(cls, write: Write, done: WriteProgress) -> list[Write]:
        return [Write(WriteKind.REMOVE_LABEL, write.target, names=(name,)) for name in done.names]

    def prepare(self) -> WriteProgress:
        missing = outside(self.write.names, self.issue.labels)
        intent = _existing_labels(self.github, self.ref.repo, missing)
        return intent if intent.names else _needless(intent.note or "It is labelled so already.")

    def send(self, intent: WriteProgress) -> WriteProgress:
        if ignored := outside(intent.names, self.writer.add_labels(self.ref, intent.names)):
            raise _ignored(f"add {', '.join(ignored)}")
        return _done(intent)

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        return None if outside(intent.names, self.issue.labels) else _done(intent)


class _RemoveLabel(WriteHandler):
    word, wording, opposite = "label", "remove the label {names}", WriteKind.ADD_LABELS

    def prepare(self) -> WriteProgress:
        present = among(self.write.names, self.issue.labels)
        return _intent(present) if present else _needless("The label is off already.")

    def send(self, intent: WriteProgress) -> WriteProgress:
        if among(intent.names, self.writer.remove_label(self.ref, intent.names[0])):
            raise _ignored(f"remove {intent.names[0]}")
        return _done(intent)

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        return None if among(intent.names, self.issue.labels) else _done(intent)


class _Assign(WriteHandler):
    word, wording, opposite = "assign", "assign {names}", WriteKind.UNASSIGN

    def prepare(self) -> WriteProgress:
        missing = outside(self.write.names, self.issue.assignees)
        return _intent(missing) if missing else _needless("They are assigned already.")

    def send(self, intent: WriteProgress) -> WriteProgress:
        return self._outcome(intent, self.writer.assign(self.ref, intent.names))

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        outcome = self._outcome(intent, self.issue.assignees)
        return outcome if outcome.state is WriteState.DONE else None

    def _outcome(self, intent: WriteProgress, assignees: tuple[str, ...]) -> WriteProgress:
        # An outside author often cannot be assigned. The ping reaches them, so the plan goes on.
        ignored = ", ".join(outside(intent.names, assignees))
        note = ignored and f"GitHub did not assign {ignored}: they, or you, lack access."
        taken = among(intent.names, assignees)
        return replace(_done(intent), names=taken, note=note) if taken else _needless(note)


class _Unassign(WriteHandler):
    word, wording, opposite = "unassign", "unassign {names}", WriteKind.ASSIGN

    def prepare(self) -> WriteProgress:
        present = among(self.write.names, self.issue.assignees)
        return _intent(present) if present else _needless("They are not assigned.")

    def send(self, intent: WriteProgress) -> WriteProgress:
        if left := among(intent.names, self.writer.unassign(self.ref, intent.names)):
            raise _ignored(f"unassign {', '.join(left)}")
        return _done(intent)

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        return None if among(intent.names, self.issue.assignees) else _done(intent)


class _Close(WriteHandler):
    word, opposite = "close", WriteKind.REOPEN
    _original_id = 0

    @classmethod
    def action(cls, write: Write) -> str:
        if write.duplicate_of:
            return f"close as a duplicate of {write.duplicate_of}"
        return f"close as {write.close_reason.replace('_', ' ')}" if write.close_reason else "close"

    def prepare(self) -> WriteProgress:
        if not self.issue.is_open:
            return _needless("It is closed already.")
        if self.write.duplicate_of:
            self._original_id = self.github.issue(self.write.duplicate_of).id
        return replace(_intent(), earlier_reason=self.issue.state_reason)

    def send(self, intent: WriteProgress) -> WriteProgress:
        reason = self.write.close_reason or CloseReason.COMPLETED
        if not self.writer.close(self.ref, reason, self._original_id):
            raise _ignored("close it")
        return _done(intent)

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        if not self.issue.is_open:
            return _done(intent)
        if self.issue.state_reason != intent.earlier_reason:
            return _needless("It was closed, and someone has reopened it.")
        return None


class _Reopen(WriteHandler):
    word = wording = "reopen"

    @classmethod
    def inverse(cls, write: Write, done: WriteProgress) -> list[Write]:
        completed = done.earlier_reason == CloseReason.COMPLETED
        reason = CloseReason.COMPLETED if completed else CloseReason.NOT_PLANNED
        return [Write(WriteKind.CLOSE, write.target, close_reason=reason)]

    def prepare(self) -> WriteProgress:
        if self.issue.is_open:
            return _needless("It is open already.")
        return replace(_intent(), earlier_reason=self.issue.state_reason)

    def send(self, intent: WriteProgress) -> WriteProgress:
        if not self.writer.reopen(self.ref):
            raise _ignored("reopen it")
        return _done(intent)

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        return _done(intent) if self.issue.is_open else None


class _Transfer(WriteHandler):
    word, wording = "transfer", "transfer to {repo}"
    permanence = "The transfer to {repo} cannot be undone: the old number is gone for good."
    _repo_node_id = ""

    def prepare(self) -> WriteProgress:
        if self._arrived():
            return _needless(f"It is in {self.write.repo} already.")
        self._repo_node_id = self.github.repository(self.write.repo).node_id
        return _intent()

    def send(self, intent: WriteProgress) -> WriteProgress:
        moved = self.writer.transfer(self.issue.node_id, self.write.repo, self._repo_node_id)
        return replace(_done(intent), result=moved)

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        moved = IssueRef(self.write.repo, self.ref.number)
        return replace(_done(intent), result=moved) if self._arrived() else None

    def _arrived(self) -> bool:
        return self.issue.repo.lower() == self.write.repo.lower()


class _CreateIssue(WriteHandler):
    word = "file"
    permanence = "An issue filed in {repo} can be closed, but not deleted."
    repeatable = False

    @classmethod
    def action(cls, write: Write) -> str:
        return f"file in {write.repo}" + (f" with {', '.join(write.names)}" if write.names else "")

    @classmethod
    def inverse(cls, write: Write, done: WriteProgress) -> list[Write]:
        return [Write(WriteKind.CLOSE, close_reason=CloseReason.NOT_PLANNED)] if done.result else []

    def prepare(self) -> WriteProgress:
        if filed := self._find():
            return replace(_needless(f"It was filed already, as {filed.key}."), result=filed.ref)
        return _existing_labels(self.github, self.write.repo, self.write.names)

    def send(self, intent: WriteProgress) -> WriteProgress:
        write, body = self.write, marked_body(self.approval.plan, self.write)
        filed = self.writer.create_issue(write.repo, write.title, body, intent.names)
        ignored = ", ".join(outside(intent.names, filed.labels))
        note = f"{intent.note} GitHub dropped the label {ignored}." if ignored else intent.note
        return replace(_done(intent), result=filed.ref, note=note.strip())

    def landed(self, intent: WriteProgress) -> WriteProgress | None:
        filed = self._find()
        return replace(_done(intent), result=filed.ref) if filed else None

    def _find(self) -> Issue | None:
        mark = marker(self.approval.plan, self.write)
        return self.filings.find(self.write.repo, mark, self.approval.approved_at)


HANDLERS: dict[WriteKind, type[WriteHandler]] = {
    WriteKind.COMMENT: _Comment,
    WriteKind.DELETE_COMMENT: _DeleteComment,
    WriteKind.ADD_LABELS: _AddLabels,
    WriteKind.REMOVE_LABEL: _RemoveLabel,
    WriteKind.ASSIGN: _Assign,
    WriteKind.UNASSIGN: _Unassign,
    WriteKind.CLOSE: _Close,
    WriteKind.REOPEN: _Reopen,
    WriteKind.TRANSFER: _Transfer,
    WriteKind.CREATE_ISSUE: _CreateIssue,
}
