"""From series to verdicts, and from issues to events. Everything here is pure."""
