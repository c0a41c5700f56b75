"""A draft's title, and the sentences that open it."""

from collections.abc import Sequence

from perftriage.core.actions.comments.sizes import change_in_words
from perftriage.core.clock import format_date
from perftriage.core.markdown import clip, code, paragraphs, plain
from perftriage.core.model.filing import FiledTest, Filing
from perftriage.core.text import counted, one_line

# Together they keep a title within GitHub's 256 characters.
_LONGEST_NAME, _LONGEST_PLACE, _LONGEST_CHANGE = 120, 40, 50


def draft_title(filing: Filing) -> str:
    test = _largest(filing)
    verb, change = change_in_words(test, test.change_percent)
    title = f"{clip(test.id, _LONGEST_NAME)} {verb} {clip(change, _LONGEST_CHANGE)}"
    title += f" on {clip(filing.platform, _LONGEST_PLACE)}" * bool(filing.platform)
    if others := len(filing.tests) - 1:
        title += f", with {counted(others, 'other test')}"
    return one_line(title).replace("@", "@\u200b")  # which mentions nobody


def draft_opening(filing: Filing, remarks: Sequence[str]) -> str:
    test = _largest(filing)
    verb, change = change_in_words(test, test.change_percent)
    since = "" if filing.filed_at is None else f" since {format_date(filing.filed_at)}"
    others = len(filing.tests) - 1
    more = f" {counted(others, 'other test')} changed with it." * bool(others)
    first = f"{code(test.id)} {verb} **{plain(change)}**{since}, by its benchmark's history.{more}"
    return paragraphs(first, *(plain(remark, len(remark)) for remark in remarks))


def _largest(filing: Filing) -> FiledTest:
    return max(filing.tests, key=lambda test: abs(test.change_percent or 0))
