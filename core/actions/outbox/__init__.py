"""Executing approved plans, each step exactly once. No other code writes to GitHub."""
