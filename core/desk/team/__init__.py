"""Sharing facts through the team's record, which is a branch of a git repository."""
