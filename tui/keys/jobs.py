"""The keys of the Jobs tab and of profiles."""

from perftriage.tui.keys.action import Action, KeyGroup

JOBS = KeyGroup(
    "Jobs",
    "in the Jobs tab and the list of all jobs",
    (
        Action("job_log", "enter", "Read the job's details and its log", "log"),
        Action("profile", "P", "Profile the culprit against its parent, or the ends", "profile"),
        Action("disasm", "d", "Compare the JIT's code for the culprit, or the ends", "disasm"),
        Action("experiment", "e", "Measure again under other variables", "experiment"),
        Action("copy_answer", "y", "Copy the job's answer, for the hand-over comment"),
        Action("cancel_job", "X", "Cancel the job; its samples are kept", "cancel"),
        Action("resume_job", "ctrl+r", "Resume an interrupted, cancelled or failed job", "resume"),
        Action("extend_job", "+", "Extend the job's budget, and carry on", "extend"),
        Action("into_merge", ">", "Go on bisecting inside the merge that the job blames"),
        Action("every_commit", "z", "Show every commit, or only the measured ones"),
    ),
)

INVESTIGATING = KeyGroup(
    "Investigating",
    "in the queue, in an issue and in the list of all jobs",
    (
        Action(
            "investigate",
            "I",
            "Investigate the marked issues, or else those in view",
            "investigate",
        ),
        Action("stop_investigation", "K", "Stop the investigation; its samples are kept"),
    ),
)

LIMITING = KeyGroup(
    "Starting an investigation",
    "before an investigation starts",
    (Action("limit_hours", "h", "Limit its hours", "hours"),),
)

ALL_JOBS = KeyGroup(
    "All jobs",
    "in the list of all jobs",
    (Action("open_job_issue", "o", "Open the job's issue", "issue"),),
)

LAUNCHING = KeyGroup(
    "Starting a job or an investigation",
    "before a job or an investigation starts",
    (Action("choose_machine", "m", "Choose the machine", "machine"),),
)

SAMPLING = KeyGroup(
    "Starting a job",
    "before a job starts",
    (Action("choose_sample", "s", "Choose where a run's sample comes from", "sample"),),
)

PROFILE = KeyGroup(
    "Profile",
    "in a profile",
    (
        Action("assembly", "enter", "Read the function's annotated assembly", "assembly"),
        Action("profile_notes", "i", "Read the warnings' remedies, and the counters", "notes"),
        Action("export_stacks", "e", "Export the collapsed stacks, for flame graphs", "export"),
        Action("copy_profile", "y", "Copy the top of the table, for a comment", "copy"),
    ),
)

ASSEMBLY = KeyGroup(
    "Assembly",
    "in a function's assembly",
    (
        Action("other_commit", "] [", "Show it in the other commit", "other commit"),
        Action("next_hottest", "n", "Go to the next hottest instruction", "next hottest"),
        Action("copy_assembly", "y", "Copy the assembly", "copy"),
    ),
)

DISASSEMBLY = KeyGroup(
    "JIT code",
    "in the difference of the JIT's code",
    (Action("copy_disassembly", "y", "Copy the difference, for a comment", "copy"),),
)

GROUPS: tuple[KeyGroup, ...] = (
    INVESTIGATING,
    LIMITING,
    JOBS,
    ALL_JOBS,
    LAUNCHING,
    SAMPLING,
    PROFILE,
    ASSEMBLY,
    DISASSEMBLY,
)
