"""A range's commits and diffs, their ranking, and their owners."""
