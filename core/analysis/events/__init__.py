"""From issues to events: which issues have one cause."""
