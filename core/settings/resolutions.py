"""The [actions.resolutions.NAME] tables: the reasons for which a triager closes an issue."""

from typing import Literal

from perftriage.core.settings.section import SettingsTable

NOISE, FIXED = "noise", "fixed"


class ResolutionSettings(SettingsTable, frozen=True):
    """A key that is left out keeps the value of the built-in resolution of the same name."""

    title: str | None = None
    comment: str | None = None  # with {note} and {tests}; "" takes the resolution off the list
    label: str | None = None
    close_reason: Literal["completed", "not_planned"] | None = None
    asks: str | None = None  # a question whose answer is the note; without one, a note is optional
    watch: Literal["noise", "fix", "none"] | None = None


# The comment for noise is `actions.noise_comment`.
BUILT_IN = {
    NOISE: ResolutionSettings("noise", watch="noise"),
    "by_design": ResolutionSettings(
        "by design", "This is by design: the cost in {tests} is accepted. {note}"
    ),
    FIXED: ResolutionSettings(
        "fixed by a pull request",
        "Fixed by {note}",
        close_reason="completed",
        asks="Fixed by which pull request?",
        watch="fix",
    ),
    "alignment": ResolutionSettings(
        "alignment", "This looks like an effect of code or data alignment. {note}"
    ),
    "machine": ResolutionSettings(
        "machine or harness", "This comes from the machine or the harness, not the code. {note}"
    ),
    "stale": ResolutionSettings("stale", "Closing as stale: this is too old to act on. {note}"),
}
