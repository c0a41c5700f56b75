"""The keys of the Commits tab."""

from perftriage.tui.keys.action import Group

GROUPS: tuple[Group, ...] = ()
