"""The queue's views and orders, and where a triager was in them."""

from enum import StrEnum

from msgspec import Struct


class View(StrEnum):
    ALL = "All"
    READY = "Ready"
    ACT = "Act"
    UNCLEAR = "Unclear"
    CLOSABLE = "Closable"
    REOPEN = "Reopen?"
    WAITING = "Waiting"
    SNOOZED = "Snoozed"
    HANDED_OVER = "Handed over"


class Sort(StrEnum):
    IMPACT = "impact"
    NEWEST = "newest"
    CHANGE = "change"
    TESTS = "tests"
    PLATFORM = "platform"


class ViewState(Struct, frozen=True):
    """Where a triager was, so that a restart returns there."""

    filter: str = ""
    view: View = View.ALL
    sort: Sort = Sort.IMPACT
    cursor: str = ""
    closed_folds: frozenset[str] = frozenset()
    open_issue: str = ""
    tab: str = ""
