"""The keys of the console as a whole, the queue and Review."""

from perftriage.tui.keys.action import Action, KeyGroup

EVERYWHERE = KeyGroup(
    "Everywhere",
    "outside dialogs",
    (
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
    ),
)

MOVING = KeyGroup(
    "Moving",
    "in lists and text",
    (
        Action("down", "j down", "Down"),
        Action("up", "k up", "Up"),
        Action("top", "g home", "To the top"),
        Action("bottom", "G end", "To the bottom"),
        Action("half_page_down", "ctrl+d pagedown", "Down half a page"),
        Action("half_page_up", "ctrl+u pageup", "Up half a page"),
    ),
)

TABS = KeyGroup(
    "Tabs",
    "in the queue and in an issue",
    (
        Action("next_tab", "]", "Next tab or view", "next tab"),
        Action("previous_tab", "[", "Previous tab or view"),
    ),
)

QUEUE = KeyGroup(
    "Queue",
    "in the queue",
    (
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
    ),
)

TRIAGE = KeyGroup(
    "Triage (the marked issues, or else this one)",
    "in the queue and in an issue",
    (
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
        Action("outside_cause", "M", "Record that the machine or benchmark changed, not the code"),
        Action("snooze", "w", "Snooze until there are more points, or wake"),
        Action("copy", "y", "Copy the issue's address"),
        Action("copy_report", "Y", "Copy the analysis as Markdown"),
    ),
)

REVIEW = KeyGroup(
    "Review",
    "in Review",
    (
        Action("execute", "ctrl+x", "Approve and execute everything listed", "execute"),
        Action("remove", "u", "Remove the issue from Review", "remove"),
        Action("edit_plan", "e", "Open the issue's plan to edit it", "edit"),
        Action("read_all", "enter", "Read every write in full", "read all"),
    ),
)

OUTBOX = KeyGroup(
    "Outbox",
    "in the outbox",
    (
        Action("settle", "enter", "Retry a failed write, or answer for an unknown one", "decide"),
        Action("undo", "u", "Withdraw the approval, or stage the reverse writes", "undo"),
        Action("resume_outbox", "ctrl+r", "Go on with the approved writes that are left"),
    ),
)

READING = KeyGroup(
    "Reading",
    "on a page of text",
    (Action("copy_text", "y", "Copy the text", "copy"),),
)

DIALOG = KeyGroup(
    "Dialogs",
    "in a dialog",
    (
        Action("accept", "enter", "Accept", "accept"),
        Action("cancel", "escape ctrl+c", "Cancel", "cancel"),
    ),
    while_typing=True,
)

PICKING = KeyGroup(
    "Choosing from a list",
    "in a list of choices",
    (
        Action("next_choice", "down ctrl+n", "Next choice"),
        Action("previous_choice", "up ctrl+p", "Previous choice"),
        Action("toggle_choice", "tab", "Tick or untick the choice, where several can be chosen"),
    ),
    while_typing=True,
)

WRITING = KeyGroup(
    "Writing",
    "while writing a comment",
    (
        Action("save_text", "ctrl+s", "Keep the text", "keep"),
        Action("external_editor", "ctrl+o", "Go on in $VISUAL or $EDITOR", "$EDITOR"),
        Action("stop_writing", "escape", "Leave; the draft is kept", "leave"),
    ),
    while_typing=True,
)
