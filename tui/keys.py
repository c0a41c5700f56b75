"""The one registry of actions. It feeds the keyboard, help, the palette and docs/keys.md."""

from typing import NamedTuple


class Action(NamedTuple):
    """A widget, screen or app that lists the action's group in KEYS has `action_<id>`."""

    id: str  # unique; it is the name under [keys] in the settings
    keys: str  # separated by spaces: characters, or Textual's names such as ctrl+x
    summary: str
    hint: str = ""  # a word for the bottom line, if the key belongs there


class KeyGroup(NamedTuple):
    title: str
    place: str  # completes "It works ...": "in the queue"
    actions: tuple[Action, ...]
    while_typing: bool = False  # active in a text field, where every other group is off


GROUPS: list[KeyGroup] = []  # in the order of the docs


def _group(title: str, place: str, *actions: Action, while_typing: bool = False) -> KeyGroup:
    GROUPS.append(KeyGroup(title, place, actions, while_typing))
    return GROUPS[-1]


EVERYWHERE = _group(
    "Everywhere",
    "outside dialogs",
    Action("help", "?", "List the keys that work here", "help"),
    Action("palette", ":", "Find any action by name"),
    Action("back", "escape", "Go back; in the queue, clear the marks, then the filter", "back"),
    Action("leave", "q", "Go back, then quit"),
    Action("quit", "ctrl+c ctrl+q", "Quit; jobs and approved writes go on"),
    Action("sync", "r", "Sync with GitHub and the histories"),
    Action("review", "R", "Review the staged writes"),
    Action("outbox", "W", "Show the approved writes and how they went"),
    Action("all_jobs", "J", "Show every job"),
    Action("hand_over", "S", "Show the summary of the last seven days"),
    Action("next_theme", "T", "Change the theme"),
    Action("next_pane", "tab", "Move to the next pane"),
)

MOVING = _group(
    "Moving",
    "in lists and text",
    Action("down", "j down", "Down"),
    Action("up", "k up", "Up"),
    Action("top", "g home", "To the top"),
    Action("bottom", "G end", "To the bottom"),
    Action("half_page_down", "ctrl+d pagedown", "Down half a page"),
    Action("half_page_up", "ctrl+u pageup", "Up half a page"),
)

TABS = _group(
    "Tabs",
    "in the queue and in an issue",
    Action("next_tab", "]", "Next tab or view", "next tab"),
    Action("previous_tab", "[", "Previous tab or view"),
)

QUEUE = _group(
    "Queue",
    "in the queue",
    Action("open", "enter", "Open the issue, or fold the event", "open"),
    Action("filter", "/", "Filter, as in verdict:noise os:linux delta>10 Json", "filter"),
    Action("sort", "s", "Sort by impact, date, change, tests or platform"),
    Action("mark", "space", "Mark the issue or event", "mark"),
    Action("mark_range", "v", "Start or end marking a range"),
    Action("mark_all", "*", "Mark everything in view"),
    Action("stage_closable", "N", "Stage every closable issue under the filter", "close noise"),
    Action("fold", "z left right", "Fold or unfold the event"),
    Action("fold_all", "Z", "Fold or unfold every event"),
    Action("split", "-", "Split the issue off its event"),
    Action("join", "+", "Join the marked issues into one event"),
)

TRIAGE = _group(
    "Triage (the marked issues, or else this one)",
    "in the queue and in an issue",
    Action("stage_plan", "a", "Stage the proposed plan, or acknowledge news", "accept"),
    Action("close", "x", "Stage a close, with its reason; dismiss a draft", "close"),
    Action("claim", "m", "Stage making the issue mine, or giving it up"),
    Action("label", "L", "Stage adding or removing labels"),
    Action("ping", "p", "Stage a ping"),
    Action("transfer", "t", "Stage a transfer to the code repository"),
    Action("comment", "c", "Stage a comment"),
    Action("duplicate", "D", "Stage closing as a duplicate"),
    Action("post_analysis", "A", "Stage posting the analysis"),
    Action("ask_bot", "E", "Stage a benchmark request to EgorBot"),
    Action("unstage", "u", "Unstage, withdraw an approval, or stage an undo"),
    Action("verify", "V", "Verify the change by measuring the range's ends"),
    Action("bisect", "b", "Bisect the range", "bisect"),
    Action("verify_fix", "F", "Measure a commit, branch or pull request that should fix it"),
    Action("outside_cause", "M", "Record that the machine or benchmark changed, not the code"),
    Action("vouch", "!", "Vouch for commands that measure far from the filed level"),
    Action("snooze", "w", "Snooze until there are more points, or wake"),
    Action("browse", "ctrl+o", "Open the issue, its culprit or the lab's chart in a browser"),
    Action("copy", "y", "Copy the issue's address"),
    Action("copy_report", "Y", "Copy the analysis as Markdown"),
)

TO_WALL = _group(
    "Judging by eye",
    "in the queue and in an issue",
    Action(
        "wall",
        "H",
        "Open the wall of charts: the marked issues, those in view, or this issue's tests",
        "wall",
    ),
)

CALLS = _group(
    "Calls",
    "on the wall and in an issue's Tests tab",
    Action("call_noise", "1", "Call it noise; for an issue, that stages the close", "noise"),
    Action("call_real", "2", "Call the test that is shown real", "real"),
    Action("call_later", "3", "Leave it until there are more points", "later"),
)

WALL = _group(
    "The wall",
    "on the wall",
    Action("take_back", "u", "Take back the call on this tile, or else the latest", "undo"),
    Action("next_test", "tab", "Show the next test", "next test"),
    Action("previous_test", "shift+tab", "Show the previous test"),
    Action("open_tile", "enter", "Open the issue at this test", "open"),
    Action("next_tile", "l right", "Next tile"),
    Action("previous_tile", "h left", "Previous tile"),
    Action("tile_below", "j down", "The tile below"),
    Action("tile_above", "k up", "The tile above"),
    Action("next_tiles", "ctrl+d pagedown", "The next screen of tiles"),
    Action("previous_tiles", "ctrl+u pageup", "The previous screen of tiles"),
    Action("first_tile", "g home", "The first tile"),
    Action("last_tile", "G end", "The last tile"),
)

WALL_OF_TESTS = _group(
    "The wall of an issue's tests",
    "on the wall of an issue's tests",
    Action("mark_test", "space", "Mark the test; a call then takes all that are marked", "mark"),
    Action("mark_all_tests", "*", "Mark every test that has no call yet"),
    Action("override_tests", "O", "Give any verdict, with a note if you like"),
)

ISSUE = _group(
    "An open issue",
    "in an issue",
    Action("next_issue", ".", "Open the next issue of the list that this came from", "next"),
    Action("previous_issue", ",", "Open the previous issue"),
    Action("quote_explanation", "Q", "Stage the hand-over, with a model's explanation in it"),
)

TESTS = _group(
    "Tests tab",
    "in an issue's Tests tab",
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
)

COMMITS = _group(
    "Commits tab",
    "in an issue's Commits tab",
    Action("open_diff", "enter", "Read the commit's diff", "diff"),
    Action("order_commits", "s", "Order by rank or by date"),
    Action("outside_suspects", "o", "List the suspects outside the range, and what is missing"),
    Action("fetch_commits", "F", "Fetch what the clone lacks, or read the range again"),
)

COMMIT = _group(
    "A commit",
    "in the Commits tab and in a diff",
    Action("verify_commit", "V", "Verify the commit against its parent", "verify"),
    Action("confirm_culprit", "C", "Confirm the commit as the culprit", "culprit"),
    Action("rule_out", "X", "Rule the commit out", "rule out"),
    Action("commit_details", "i", "Read its reasons, owners, message and files", "info"),
    Action("benchmark_source", "B", "Read the benchmark's source", "source"),
    Action("browse_commit", "ctrl+o", "Open the commit or its pull request in a browser"),
    Action("copy_commit", "y", "Copy the commit's hash"),
)

DIFF = _group(
    "Diff",
    "in a diff",
    Action("next_hunk", "}", "Next hunk", "hunk"),
    Action("previous_hunk", "{", "Previous hunk"),
    Action("next_file", "]", "Next file", "file"),
    Action("previous_file", "[", "Previous file"),
    Action("choose_file", "f", "Choose from the list of files", "files"),
)

CODE = _group(
    "Code",
    "in a diff and in a benchmark's source",
    Action("search_code", "/", "Search", "search"),
    Action("next_match", "n", "Next match"),
    Action("previous_match", "N", "Previous match"),
    Action("pan_left", "h left", "Scroll to the left"),
    Action("pan_right", "l right", "Scroll to the right"),
)

INVESTIGATING = _group(
    "Investigating",
    "in the queue, in an issue and in the list of all jobs",
    Action(
        "investigate", "I", "Investigate the marked issues, or else those in view", "investigate"
    ),
    Action("stop_investigation", "K", "Stop the investigation; its samples are kept"),
)

LIMITING = _group(
    "Starting an investigation",
    "before an investigation starts",
    Action("limit_hours", "h", "Limit its hours", "hours"),
)

JOBS = _group(
    "Jobs",
    "in the Jobs tab and the list of all jobs",
    Action("job_log", "enter", "Read the job's details and its log", "log"),
    Action("profile", "P", "Profile the culprit against its parent, or the ends", "profile"),
    Action("disasm", "d", "Compare the JIT's code for the culprit, or the ends", "disasm"),
    Action("experiment", "e", "Measure again under other variables", "experiment"),
    Action("copy_answer", "y", "Copy the job's answer, for the hand-over comment"),
    Action("stage_answer", "C", "Stage the job's answer as a comment"),
    Action("cancel_job", "X", "Cancel the job; its samples are kept", "cancel"),
    Action("resume_job", "ctrl+r", "Resume an interrupted, cancelled or failed job", "resume"),
    Action("extend_job", "+", "Extend the job's budget, and carry on", "extend"),
    Action("into_merge", ">", "Go on bisecting inside the merge that the job blames"),
    Action("every_commit", "z", "Show every commit, or only the measured ones"),
)

ALL_JOBS = _group(
    "All jobs",
    "in the list of all jobs",
    Action("open_job_issue", "o", "Open the job's issue", "issue"),
)

LAUNCHING = _group(
    "Starting a job or an investigation",
    "before a job or an investigation starts",
    Action("choose_machine", "m", "Choose the machine", "machine"),
)

SAMPLING = _group(
    "Starting a job",
    "before a job starts",
    Action("choose_sample", "s", "Choose where a run's sample comes from", "sample"),
)

PROFILE = _group(
    "Profile",
    "in a profile",
    Action("assembly", "enter", "Read the function's annotated assembly", "assembly"),
    Action("profile_notes", "i", "Read the warnings' remedies, and the counters", "notes"),
    Action("export_stacks", "e", "Export the collapsed stacks, for flame graphs", "export"),
    Action("copy_profile", "y", "Copy the top of the table, for a comment", "copy"),
)

ASSEMBLY = _group(
    "Assembly",
    "in a function's assembly",
    Action("other_commit", "] [", "Show it in the other commit", "other commit"),
    Action("next_hottest", "n", "Go to the next hottest instruction", "next hottest"),
    Action("copy_assembly", "y", "Copy the assembly", "copy"),
)

DISASSEMBLY = _group(
    "JIT code",
    "in the difference of the JIT's code",
    Action("copy_disassembly", "y", "Copy the difference, for a comment", "copy"),
)

PLAN = _group(
    "Actions tab",
    "in an issue's Actions tab",
    Action("edit_step", "enter e", "Edit the write, or start the proposed measurement", "edit"),
    Action("drop_step", "d delete", "Drop the write", "drop"),
)

COMMENT_TEXT = _group(
    "A comment's text",
    "in an issue's Actions and Thread tabs, and in Review",
    Action("exact_text", "U", "Switch between rendered and exact text", "exact text"),
)

REVIEW = _group(
    "Review",
    "in Review",
    Action("execute", "ctrl+x", "Approve and execute everything listed", "execute"),
    Action("remove", "u", "Remove the issue from Review", "remove"),
    Action("edit_plan", "e", "Open the issue's plan to edit it", "edit"),
    Action("read_all", "enter", "Read every write in full", "read all"),
    Action("browse_plan", "ctrl+o", "Open the issue, its culprit or the lab's chart", "browse"),
)

OUTBOX = _group(
    "Outbox",
    "in the outbox",
    Action("settle", "enter", "Retry a failed write, or answer for an unknown one", "decide"),
    Action("undo", "u", "Withdraw the approval, or stage the reverse writes", "undo"),
    Action("resume_outbox", "ctrl+r", "Go on with the approved writes that are left"),
)

READING = _group("Reading", "on a page of text", Action("copy_text", "y", "Copy the text", "copy"))

SUMMARY = _group(
    "Summary",
    "in the summary",
    Action("add_note", "n", "Add a note for the next triager", "note"),
    Action("drop_note", "u", "Take back my latest note"),
)

DIALOG = _group(
    "Dialogs",
    "in a dialog",
    Action("accept", "enter", "Accept", "accept"),
    Action("cancel", "escape ctrl+c", "Cancel", "cancel"),
    while_typing=True,
)

PICKING = _group(
    "Choosing from a list",
    "in a list of choices",
    Action("next_choice", "down ctrl+n", "Next choice"),
    Action("previous_choice", "up ctrl+p", "Previous choice"),
    Action("toggle_choice", "tab", "Tick or untick the choice, where several can be chosen"),
    while_typing=True,
)

WRITING = _group(
    "Writing",
    "while writing a comment",
    Action("save_text", "ctrl+s", "Keep the text", "keep"),
    Action("external_editor", "ctrl+o", "Go on in $VISUAL or $EDITOR", "$EDITOR"),
    Action("stop_writing", "escape", "Leave; the draft is kept", "leave"),
    while_typing=True,
)

ACTIONS: dict[str, Action] = {action.id: action for group in GROUPS for action in group.actions}
