"""What to write to GitHub, and the outbox that writes it."""
