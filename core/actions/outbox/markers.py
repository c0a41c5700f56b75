"""The hidden marker by which a comment or a filed issue is known, whichever journal sent it.

It holds 20 hex digits that name the write, then a tag that tells other triagers what it is for.
"""

import hashlib
import re

from perftriage.core.actions.outbox.culprit_marker import culprit_line, without_culprit_line
from perftriage.core.actions.plans import closing_comment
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
    identity = "\n".join([plan.key.lower(), write.kind, str(write.target or "").lower(), text])
    return f"<!-- perftriage:{_hash(identity)[:20]}"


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


def is_generated(comment: Comment) -> bool:
    """Whether perftriage worded it, for any triager, and nobody has edited it since."""
    found = _OWN_MARKER.search(comment.body)
    written, changed = comment.created_at, comment.updated_at
    edited = written and changed and changed - written > _EDITED_AFTER_SECONDS
    return found is not None and found[1] != _TYPED and not edited


def explains_the_same_close(plan: Plan, comment: Comment) -> bool:
    """Whether some triager's perftriage wrote it to close the issue as this plan does."""
    found = _OWN_MARKER.search(comment.body)
    return bool(found and found[1] and found[1] == _closing_tag(plan)) and is_generated(comment)


def is_marked(body: str) -> bool:
    return _MARKER.search(body) is not None


def same_text(one: str, other: str) -> bool:
    """GitHub may trim a body and change its line ends."""
    return one.split() == other.split()


def _closing_tag(plan: Plan) -> str:
    """Names the plan's close, without its text, which changes with every new point."""
    close = next((write for write in plan.steps if write.kind is WriteKind.CLOSE), None)
    if close is None:
        return ""
    return _CLOSING + _hash(f"{close.close_reason} {close.duplicate_of}".lower())[:7]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
