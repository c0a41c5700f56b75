"""The text of comments: what the reader needs first, and the evidence folded.

A text depends on the assessment and the settings alone, never on the time or the triager, because
the outbox recognises a comment that was already posted by its text.
"""

from perftriage.core.actions.comments.closes import CloseComments
from perftriage.core.actions.comments.hand_over import HandOverComments
from perftriage.core.actions.comments.ranges import RangeComments


class CommentWriter(CloseComments, HandOverComments, RangeComments):
    """The comments about one issue. Each subject is a subclass of `Wording` in its own module."""
