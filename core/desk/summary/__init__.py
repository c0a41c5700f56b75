"""The summary of the whole team's work, for the next person on rotation."""
