"""The keys of an issue, and of its Tests, Actions and Thread tabs."""

from perftriage.tui.keys.action import Action, KeyGroup

ISSUE = KeyGroup(
    "An open issue",
    "in an issue",
    (
        Action("next_issue", ".", "Open the next issue of the list that this came from", "next"),
        Action("previous_issue", ",", "Open the previous issue"),
    ),
)

TESTS = KeyGroup(
    "Tests tab",
    "in an issue's Tests tab",
    (
        Action("test_details", "enter", "Read everything about the test", "details"),
        Action("earlier_point", "h left", "Move the chart's cursor to the left", "cursor"),
        Action("later_point", "l right", "Move the chart's cursor to the right"),
        Action("much_earlier", "< shift+left", "Move it ten points to the left"),
        Action("much_later", "> shift+right", "Move it ten points to the right"),
        Action("zoom_in", "+ =", "Zoom in on the cursor"),
        Action("zoom_out", "-", "Zoom out"),
        Action("histogram", "d", "Show the distribution before and after"),
        Action("configurations", "o", "Show the test on the other configurations"),
        Action("enlarge", "f", "Give the chart the whole tab"),
        Action("pick_baseline", "B", "Make the cursor's point the issue's baseline"),
        Action("pick_compare", "C", "Make the cursor's point the issue's compare point"),
        Action("reset_range", "0", "Go back to the filed range"),
        Action("override", "O", "Override the test's verdict, with a note if you like"),
    ),
)

COMMENT_TEXT = KeyGroup(
    "A comment's text",
    "in an issue's Actions and Thread tabs, and in Review",
    (Action("exact_text", "U", "Switch between rendered and exact text", "exact text"),),
)

PLAN = KeyGroup(
    "Actions tab",
    "in an issue's Actions tab",
    (
        Action("edit_step", "enter e", "Edit the write, or start the proposed measurement", "edit"),
        Action("drop_step", "d delete", "Drop the write", "drop"),
    ),
)
