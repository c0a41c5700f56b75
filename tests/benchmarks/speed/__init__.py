"""The installed console in a real pseudo-terminal, at the size of a real backlog."""
