"""Review and the outbox."""
