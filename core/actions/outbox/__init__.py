"""Executing approved plans, each write exactly once. No other code writes to GitHub."""
