"""The investigation: measuring the queue unattended."""
