"""The keys of the Jobs tab."""

from perftriage.tui.keys.action import Action, Group

JOBS = Group(
    "Jobs",
    "in the Jobs tab and the list of all jobs",
    (
        Action("job_log", "enter", "Read the job's details and its log", "log"),
        Action("cancel_job", "X", "Cancel the job; its samples are kept", "cancel"),
        Action("resume_job", "ctrl+r", "Resume an interrupted, cancelled or failed job", "resume"),
        Action("extend_job", "+", "Extend the job's budget, and carry on", "extend"),
        Action("every_commit", "z", "Show every commit, or only the measured ones"),
    ),
)

LAUNCHING = Group(
    "Starting a job",
    "before a job starts",
    (Action("choose_machine", "m", "Choose the machine", "machine"),),
)

GROUPS: tuple[Group, ...] = (JOBS, LAUNCHING)
