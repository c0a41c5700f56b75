"""The hidden marker by which a comment or a filed issue is known, whichever journal sent it.

It holds 20 hex digits that name the write, then a tag that tells other triagers what it is for.
The digits are a hash of the issue and the text, so they also show whether the text is still ours.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence

from perftriage.core.actions.outbox.culprit_marker import (
    culprit_line,
    is_whole_hand_over,
    without_culprit_line,
)
from perftriage.core.actions.plans import closing_comment
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.issue import Comment
from perftriage.core.model.plan import Plan, Write, WriteKind

_MARKER = re.compile(r"<!-- perftriage:[0-9a-f]+ -->\s*\Z")
# On a line of its own, which a quotation of one of our comments is not.
_OWN_MARKER = re.compile(r"^<!-- perftriage:[0-9a-f]{1,20}([0-9a-f]*) -->\s*\Z", re.MULTILINE)
_TYPED, _CLOSING = "1", "c"
_EDITED_AFTER_SECONDS = 1


def marker_opening(plan: Plan, write: Write) -> str:
    """The marker's opening, up to its tag. The first release wrote no tags."""
    # A draft's key names its steps; its text changes with every new run of the benchmarks.
    text = "" if write.kind is WriteKind.CREATE_ISSUE else write.text
    return _opening(plan.key, write.kind, str(write.target or ""), text)


def marker(plan: Plan, write: Write) -> str:
    tag = _TYPED if write.typed else ""
    if write == closing_comment(plan):
        tag = _closing_tag(plan)
    return f"{marker_opening(plan, write)}{tag} -->"


def marked_body(plan: Plan, write: Write, login: str = "") -> str:
    """The text as `login` posts it."""
    return f"{write.text}\n\n{culprit_line(write, login)}{marker(plan, write)}"


def visible_text(body: str) -> str:
    """A marked body without its hidden lines."""
    return without_culprit_line(body).rpartition("<!--")[0]


def is_edited(comment: Comment) -> bool:
    written, changed = comment.created_at, comment.updated_at
    return bool(written and changed and changed - written > _EDITED_AFTER_SECONDS)


def is_as_sent(comment: Comment, keys: Iterable[str]) -> bool:
    """Whether its marker was made for exactly this text, on the issue that has had these keys."""
    body = without_culprit_line(comment.body.replace("\r\n", "\n"))
    if (found := _OWN_MARKER.search(body)) is None:
        return False
    text = body[: found.start()].removesuffix("\n\n")
    return any(found[0].startswith(_opening(key, WriteKind.COMMENT, "", text)) for key in keys)


def is_generated(comment: Comment, keys: Iterable[str], tests: Sequence[FiledTest] = ()) -> bool:
    """Whether perftriage worded all of it, for any triager, and nobody has edited it since.

    A colleague's hand-over was marked under a key that is gone, so the issue's tests vouch for it.
    """
    found = _OWN_MARKER.search(comment.body)
    if found is None or found[1] == _TYPED or is_edited(comment):
        return False
    return is_as_sent(comment, keys) or is_whole_hand_over(comment, tests)


def explains_the_same_close(plan: Plan, comment: Comment) -> bool:
    """Whether some triager's perftriage wrote it to close the issue as this plan does."""
    found = _OWN_MARKER.search(comment.body)
    is_same = bool(found and found[1] and found[1] == _closing_tag(plan))
    return is_same and is_generated(comment, [plan.key])


def is_worded_by_a_console(comment: Comment) -> bool:
    """For another thread than the report's, where a marker cannot be checked against its text."""
    found = _OWN_MARKER.search(comment.body)
    return found is not None and not is_edited(comment)


def is_marked(body: str) -> bool:
    return _MARKER.search(body) is not None


def same_text(one: str, other: str) -> bool:
    """GitHub may trim a body and change its line ends."""
    return one.split() == other.split()


def _opening(key: str, kind: WriteKind, target: str, text: str) -> str:
    identity = "\n".join([key.lower(), kind, target.lower(), text])
    return f"<!-- perftriage:{_hash(identity)[:20]}"


def _closing_tag(plan: Plan) -> str:
    """Names the plan's close, without its text, which changes with every new point."""
    close = next((write for write in plan.steps if write.kind is WriteKind.CLOSE), None)
    if close is None:
        return ""
    return _CLOSING + _hash(f"{close.close_reason} {close.duplicate_of}".lower())[:7]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
