"""The keys of the Commits tab, and of the diff."""

from perftriage.tui.keys.action import Action, KeyGroup

COMMITS = KeyGroup(
    "Commits tab",
    "in an issue's Commits tab",
    (
        Action("open_diff", "enter", "Read the commit's diff", "diff"),
        Action("order_commits", "s", "Order by rank or by date"),
        Action("outside_suspects", "o", "List the suspects outside the range, and what is missing"),
        Action("fetch_commits", "F", "Fetch what the clone lacks, or read the range again"),
    ),
)

COMMIT = KeyGroup(
    "A commit",
    "in the Commits tab and in a diff",
    (
        Action("verify_commit", "V", "Verify the commit against its parent", "verify"),
        Action("confirm_culprit", "C", "Confirm the commit as the culprit", "culprit"),
        Action("rule_out", "X", "Rule the commit out", "rule out"),
        Action("commit_details", "i", "Read its reasons, owners, message and files", "info"),
        Action("benchmark_source", "B", "Read the benchmark's source", "source"),
        Action("copy_commit", "y", "Copy the commit's hash"),
    ),
)

DIFF = KeyGroup(
    "Diff",
    "in a diff",
    (
        Action("next_hunk", "}", "Next hunk", "hunk"),
        Action("previous_hunk", "{", "Previous hunk"),
        Action("next_file", "]", "Next file", "file"),
        Action("previous_file", "[", "Previous file"),
        Action("choose_file", "f", "Choose from the list of files", "files"),
    ),
)

CODE = KeyGroup(
    "Code",
    "in a diff and in a benchmark's source",
    (
        Action("search_code", "/", "Search", "search"),
        Action("next_match", "n", "Next match"),
        Action("previous_match", "N", "Previous match"),
        Action("pan_left", "h left", "Scroll to the left"),
        Action("pan_right", "l right", "Scroll to the right"),
    ),
)

GROUPS: tuple[KeyGroup, ...] = (COMMITS, COMMIT, DIFF, CODE)
