"""The format of the team's record, what may go into it, and how copies merge. No I/O."""
