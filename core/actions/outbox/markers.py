"""The hidden marker by which a comment or a filed issue is known, whichever journal sent it."""

import hashlib
import re

from perftriage.core.model.issue import Comment
from perftriage.core.model.plan import Plan, Step, StepKind

LONGEST_BODY = 65_536
_MARKER = re.compile(r"<!-- perftriage:[0-9a-f]+ -->\s*\Z")
_OWN_MARKER = re.compile(r"^<!-- perftriage:[0-9a-f]+ -->\s*\Z", re.MULTILINE)


def marker(plan: Plan, step: Step) -> str:
    # A draft's key names its steps; its text changes with every new run of the benchmarks.
    text = "" if step.kind is StepKind.CREATE_ISSUE else step.text
    identity = "\n".join([plan.key.lower(), step.kind, str(step.target or "").lower(), text])
    return f"<!-- perftriage:{hashlib.sha256(identity.encode()).hexdigest()[:20]} -->"


def marked_body(plan: Plan, step: Step) -> str:
    return f"{step.text}\n\n{marker(plan, step)}"


def is_generated(comment: Comment) -> bool:
    """Whether perftriage posted it. A quotation does not have the marker on a line of its own."""
    return _OWN_MARKER.search(comment.body) is not None


def is_marked(body: str) -> bool:
    return _MARKER.search(body) is not None


def same_text(one: str, other: str) -> bool:
    """GitHub may trim a body and change its line ends."""
    return one.split() == other.split()
