"""One issue: its tabs, diffs and source."""
